#include "collectors/perf/cgroup/shared_extras.h"

#include <algorithm>

namespace cgmeter {
namespace {

/// BPF reads these events at each switch between cgroups. Reading many more than this would cost as
/// much as the kernel's rescheduling of per-cgroup events, which sharing is meant to avoid.
constexpr size_t kMaxSharedEvents = 16;
/// How long an unused event stays open. Opening an event reloads the BPF program, which must not
/// happen for every short job.
constexpr std::chrono::minutes kSharedIdleTime{5};

}  // namespace

void SharedExtras::take_from(std::span<const Layout::Extra> extras, bool stay_open) {
  stay_open_ = stay_open;
  by_event_.clear();
  std::set<std::pair<int, std::string>> seen;  // by CPU and event
  for (const Layout::Extra& extra : extras) {
    for (const auto& cpu_group : extra.cpu_groups) {
      if (cpu_group->group.kind != PmuKind::software) continue;
      for (const auto& single : split_into_singles(*cpu_group)) {
        const std::string& event = single->group.members.front().event;
        if (seen.emplace(single->cpu, event).second) by_event_[event].push_back(single);
      }
    }
  }
  if (by_event_.size() > kMaxSharedEvents) by_event_.clear();
}

void SharedExtras::reset_to(const Events& in_use) {
  open_.clear();
  for (const auto& [event, cpu_groups] : by_event_) {
    if (in_use.contains(event) || stay_open_) open_[event] = Clock::now();
  }
}

void SharedExtras::open(const Events& events) {
  const size_t before = open_.size();
  for (const std::string& event : events) open_[event] = Clock::now();
  if (open_.size() > before) reopen_();
}

void SharedExtras::close_idle(const Events& in_use, Clock::time_point now) {
  for (auto& [event, last_use] : open_) {
    if (in_use.contains(event) || stay_open_) last_use = now;
  }
  const auto is_idle = [&](const auto& entry) { return now - entry.second > kSharedIdleTime; };
  if (std::erase_if(open_, is_idle) > 0) reopen_();
}

CpuGroups SharedExtras::cpu_groups() const {
  CpuGroups cpu_groups;
  for (const auto& [event, last_use] : open_) {
    const CpuGroups& own = by_event_.at(event);
    cpu_groups.insert(cpu_groups.end(), own.begin(), own.end());
  }
  return cpu_groups;
}

}  // namespace cgmeter
