#include "collectors/tree/event_log.h"

#include <algorithm>

namespace cgmeter {

void EventLog::added(const Cgroup& cgroup) {
  const auto time = cgroup.found_at_start ? cgroup.created : std::chrono::system_clock::now();
  if (time) record(CgroupEvent::creation, cgroup, *time);
}

void EventLog::removed(const Cgroup& cgroup) {
  record(CgroupEvent::deletion, cgroup, cgroup.removal_time);
}

void EventLog::killed(const Cgroup& cgroup, uint64_t kills) {
  // An OOM kill in a removed cgroup is detected after the removal, but happened before it, so the
  // event is backdated.
  const auto time = cgroup.removed ? cgroup.removal_time - std::chrono::microseconds(1)
                                   : std::chrono::system_clock::now();
  for (uint64_t i = 0; i < std::min<uint64_t>(kills, kMaxEvents); ++i)
    record(CgroupEvent::oom_kill, cgroup, time);
}

std::vector<CgroupEvent> EventLog::list(const Selector& selector) const {
  std::vector<CgroupEvent> events;
  for (const Queue& queue : queues_) {
    for (const CgroupEvent& event : queue.events) {
      if (selector.selects({.id = event.id, .kind = event.kind})) events.push_back(event);
    }
  }
  std::ranges::stable_sort(events, {}, &CgroupEvent::time);
  return events;
}

void EventLog::record(CgroupEvent::Type type, const Cgroup& cgroup,
                      std::chrono::system_clock::time_point time) {
  if (!cgroup.selected) return;
  auto& [events, bytes] = queues_.at(type);
  events.push_back({type, cgroup.identity->kind, time, cgroup.id});
  bytes += sizeof(CgroupEvent) + cgroup.id.size();
  while (events.size() > kMaxEvents || bytes > max_queue_bytes_) {
    bytes -= sizeof(CgroupEvent) + events.front().id.size();
    events.pop_front();
  }
}

}  // namespace cgmeter
