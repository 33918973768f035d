#include "collectors/tree/origins.h"

#include "collectors/tree/continuity.h"

namespace cgmeter {

Origin Origins::of(const Cgroup& cgroup) const {
  if (const auto found = inherited_.find(&cgroup); found != inherited_.end()) return found->second;
  auto created = cgroup.created;
  // A directory's time may be that of the first look at it.
  if (cgroup.found_at_start || cgroup.old_directories > 0)
    created = cgroup.container ? cgroup.container->started : std::nullopt;
  if (!created) return {};
  const auto time = std::chrono::floor<std::chrono::seconds>(*created);
  return {time, time};
}

void Origins::added(const Cgroup& cgroup) {
  const auto past = past_.find(std::hash<std::string>{}(cgroup.id));
  if (past == past_.end()) return;
  Origin origin = past->second.origin;
  const auto& forgotten_at = past->second.forgotten_at;
  if (forgotten_at &&
      Clock::now() - *forgotten_at > Continuity::kWaitingTime + std::chrono::minutes(1))
    origin.usual = of(cgroup).usual;
  inherited_[&cgroup] = origin;
}

void Origins::forget(const Cgroup& cgroup) {
  inherited_.erase(&cgroup);
  const auto past = past_.find(std::hash<std::string>{}(cgroup.id));
  if (past != past_.end() && past->second.instance == cgroup.instance)
    past->second.forgotten_at = Clock::now();
}

void Origins::removed(const Cgroup& cgroup) {
  if (!cgroup.selected) return;
  order_.push_back(std::hash<std::string>{}(cgroup.id));
  past_[order_.back()] = {of(cgroup), ++removals_, cgroup.instance};
  if (order_.size() <= max_paths_) return;
  const auto oldest = past_.find(order_.front());
  if (oldest->second.removal == removals_ - max_paths_) past_.erase(oldest);  // or it was reused
  order_.pop_front();
}

}  // namespace cgmeter
