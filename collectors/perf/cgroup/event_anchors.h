#pragma once

#include <functional>
#include <map>
#include <set>

#include "collectors/perf/backend.h"

namespace cgmeter {

/// Keeps one disabled event, an anchor, open for each tracepoint in use, so that the events of
/// cgroups that come and go are never the tracepoint's first or last. Closing the last event waits
/// for an RCU grace period, which blocks the event loop for tens of milliseconds.
///
/// Opening the first and closing the last event of a tracepoint or a software counter also patches
/// the kernel's code, which interrupts isolated CPUs. So on a host with isolated CPUs, software
/// counters get anchors too. Unused anchors are closed minutes later, one at a time.
class EventAnchors {
 public:
  /// `in_use` returns the per-CPU groups whose events must keep their anchors.
  EventAnchors(const BackendContext& context, std::function<CpuGroups()> in_use);

  /// Opens the anchors that these groups need. Call before opening the groups themselves.
  void hold(const CpuGroups& cpu_groups);
  /// Schedules the closing of unused anchors. Call after closing any group.
  void release_later();

 private:
  using Key = std::pair<uint32_t, uint64_t>;  // type and config
  struct Anchor {
    Fd event;
    DescriptorPool::Lease lease;
  };

  template <typename Visit>
  void for_each_anchored(const CpuGroups& cpu_groups, Visit&& visit) const;
  void release_one();

  const BackendContext& context_;
  std::function<CpuGroups()> in_use_;
  std::map<Key, Anchor> anchors_;
  Timer timer_;
};

}  // namespace cgmeter
