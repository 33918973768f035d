#include "collectors/tree/lingering.h"

namespace cgmeter {

Departed::Departed(EventLoop& loop, Clock::duration linger,
                   std::function<void(const Cgroup&)> forget)
    : linger_(linger), forget_(std::move(forget)), timer_(loop, [this] { expire(); }) {}

void Departed::add(std::unique_ptr<Cgroup> cgroup) {
  if (!cgroup->selected) {
    forget_(*cgroup);
    return;
  }
  stays_.push_back({std::move(cgroup), Clock::now() + linger_});
  by_id_[stays_.back().cgroup->id] = std::prev(stays_.end());
  shares_.set(*stays_.back().cgroup, FairQueue::Standing::holds);
  expire();
}

void Departed::end_stay(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return;
  const auto stay = found->second;
  by_id_.erase(found);
  shares_.set(*stay->cgroup, FairQueue::Standing::out);
  forget_(*stay->cgroup);
  stays_.erase(stay);
}

std::vector<Cgroup*> Departed::list() {
  expire();
  std::vector<Cgroup*> cgroups;
  cgroups.reserve(stays_.size());
  for (const Stay& stay : stays_) cgroups.push_back(stay.cgroup.get());
  return cgroups;
}

void Departed::expire() {
  const auto now = Clock::now();
  while (!stays_.empty() && stays_.front().until <= now) end_stay(stays_.front().cgroup->id);
  while (stays_.size() > kMost) end_stay(shares_.first_to_yield()->id);
  // A scrape expires them on time. The timer only frees memory, so it may be late and seldom.
  if (!stays_.empty()) timer_.arm(stays_.front().until - now + std::chrono::seconds(1));
}

}  // namespace cgmeter
