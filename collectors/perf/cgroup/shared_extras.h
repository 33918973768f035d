#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "collectors/perf/cgroup/open_cpu_groups.h"

namespace cgmeter {

/// The software events of perf.extra that the BPF backend counts for all cgroups, although they are
/// exported only for the cgroups that perf.extra selects. Opening a per-cgroup event instead would
/// make the kernel reschedule events at every switch between any two cgroups, which costs the other
/// cgroups far more than one more read in BPF.
class SharedExtras {
 public:
  using Events = std::set<std::string>;

  /// `reopen` is called when cpu_groups() has changed, and must update the BPF backend's events to
  /// match.
  explicit SharedExtras(std::function<void()> reopen) : reopen_(std::move(reopen)) {}

  /// Collects all software events of the extras, or none if there are too many. Call reset_to()
  /// next. With `stay_open`, unused events are kept open too, because opening an event later would
  /// interrupt every CPU.
  void take_from(std::span<const Layout::Extra> extras, bool stay_open = false);
  bool has(const std::string& event) const { return by_event_.contains(event); }

  /// Sets which events are open without calling `reopen`. The caller must update the BPF backend.
  void reset_to(const Events& in_use);
  void open(const Events& events);
  /// Closes the events that have not been in use for some minutes. Closing any event interrupts
  /// every CPU.
  void close_idle(const Events& in_use, Clock::time_point now);

  /// A group of one member for each open event on each CPU.
  CpuGroups cpu_groups() const;

 private:
  std::function<void()> reopen_;
  bool stay_open_ = false;
  std::map<std::string, CpuGroups> by_event_;
  std::map<std::string, Clock::time_point> open_;  // by event: when it was last in use
};

}  // namespace cgmeter
