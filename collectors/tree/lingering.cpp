#include "collectors/tree/lingering.h"

namespace cgmeter {

Lingering::Lingering(EventLoop& loop, Clock::duration linger, std::function<void(Owner)> on_evicted)
    : linger_(linger), on_evicted_(std::move(on_evicted)), timer_(loop, [this] { expire(); }) {}

void Lingering::add(Owner cgroup) {
  if (!cgroup->selected) return on_evicted_(std::move(cgroup));
  entries_.push_back({std::move(cgroup), Clock::now() + linger_});
  by_id_[entries_.back().cgroup->id] = std::prev(entries_.end());
  fair_queue_.set(*entries_.back().cgroup, FairQueue::State::holding);
  expire();
}

void Lingering::evict(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return;
  const auto entry = found->second;
  by_id_.erase(found);
  fair_queue_.set(*entry->cgroup, FairQueue::State::absent);
  on_evicted_(std::move(entry->cgroup));
  entries_.erase(entry);
}

std::vector<const Cgroup*> Lingering::list() {
  expire();
  std::vector<const Cgroup*> cgroups;
  cgroups.reserve(entries_.size());
  for (const Entry& entry : entries_) cgroups.push_back(entry.cgroup.get());
  return cgroups;
}

void Lingering::expire() {
  const auto now = Clock::now();
  while (!entries_.empty() && entries_.front().until <= now) evict(entries_.front().cgroup->id);
  while (entries_.size() > kCapacity) evict(fair_queue_.victim()->id);
  // Scrapes expire entries on time. The timer only frees memory, so it may fire late.
  if (!entries_.empty()) timer_.arm(entries_.front().until - now + std::chrono::seconds(1));
}

}  // namespace cgmeter
