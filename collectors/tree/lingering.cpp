#include "collectors/tree/lingering.h"

namespace cgmeter {

Lingering::Lingering(EventLoop& loop, Faults& faults, Clock::duration linger, size_t max_bytes,
                     std::function<void(Owner)> on_evicted)
    : faults_(faults),
      linger_(linger),
      max_bytes_(max_bytes),
      on_evicted_(std::move(on_evicted)),
      timer_(loop, [this] { expire(); }) {}

void Lingering::add(Owner cgroup, size_t bytes) {
  if (!cgroup->selected) return on_evicted_(std::move(cgroup));
  entries_.push_back({std::move(cgroup), Clock::now() + linger_, bytes});
  bytes_ += bytes;
  by_id_[entries_.back().cgroup->id] = std::prev(entries_.end());
  // Each entry has weight 1. Weighted by bytes, the largest sibling would be evicted before the
  // oldest, perhaps before any scrape had read it.
  fair_queue_.set(*entries_.back().cgroup, FairQueue::State::holding);
  expire();
}

void Lingering::evict(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return;
  const auto entry = found->second;
  by_id_.erase(found);
  bytes_ -= entry->bytes;
  fair_queue_.set(*entry->cgroup, FairQueue::State::absent);
  on_evicted_(std::move(entry->cgroup));
  entries_.erase(entry);
}

std::vector<const Cgroup*> Lingering::list() {
  expire();
  std::vector<const Cgroup*> cgroups;
  cgroups.reserve(entries_.size());
  for (Entry& entry : entries_) {
    entry.was_listed = true;
    cgroups.push_back(entry.cgroup.get());
  }
  return cgroups;
}

void Lingering::expire() {
  const auto now = Clock::now();
  while (!entries_.empty() && entries_.front().until <= now) evict(entries_.front().cgroup->id);
  while (entries_.size() > kCapacity || bytes_ > max_bytes_) evict_early();
  // Scrapes expire entries on time. The timer only frees memory, so it may fire late.
  if (!entries_.empty()) timer_.arm(entries_.front().until - now + std::chrono::seconds(1));
}

void Lingering::evict_early() {
  const std::string& id = fair_queue_.victim()->id;
  if (!by_id_.at(id)->was_listed) {
    faults_.count(Fault::final_counts,
                  {ENOBUFS, "too many cgroups ended between two scrapes: some get no final figures",
                   "scrape more often, or exclude those cgroups"});
  }
  evict(id);
}

}  // namespace cgmeter
