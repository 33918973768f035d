#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "collectors/perf/cgroup/open_sites.h"

namespace cgmeter {

/// The software events of perf.extra that the BPF backend counts for all cgroups, though only the
/// chosen ones serve them. One cgroup's own event would make the kernel reschedule events at every
/// switch between any two cgroups, which costs the others far more than one more read.
class SharedExtras {
 public:
  using Events = std::set<std::string>;

  /// `reopen` makes the BPF backend follow sites().
  explicit SharedExtras(std::function<void()> reopen) : reopen_(std::move(reopen)) {}

  /// Takes all software events of the extras, or none if they are too many. Then call reset_to().
  /// With `stay_open` they are open even if not in use, as opening one interrupts every CPU.
  void take_from(std::span<const Layout::Extra> extras, bool stay_open = false);
  bool has(const std::string& event) const { return by_event_.contains(event); }

  /// Sets which events are open, for a caller that is about to update the BPF backend itself.
  void reset_to(const Events& in_use);
  void open(const Events& events);
  /// Closes the events that no call has named for some minutes. Interrupts every CPU if it does.
  void close_idle(const Events& in_use, Clock::time_point now);

  /// Of the open events.
  Sites sites() const;

 private:
  std::function<void()> reopen_;
  bool stay_open_ = false;
  std::map<std::string, Sites> by_event_;
  std::map<std::string, Clock::time_point> open_;  // with when each was last in use
};

}  // namespace cgmeter
