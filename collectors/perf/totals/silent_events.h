#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/event_counts.h"

namespace cgmeter {

/// Distinguishes an event whose count is really 0 from an event that can't count. If a hypervisor
/// filters an event, or an Arm core lacks it, the event still opens and runs, but stays 0. So a
/// hardware event is reported as not measured until it has counted something for some cgroup.
class SilentEvents {
 public:
  /// `cpuinfo` is the text of /proc/cpuinfo. On x86 with no hypervisor, every 0 is believed.
  explicit SilentEvents(std::string_view cpuinfo);

  /// Records which events have counted something. Sets the time running of the other hardware
  /// events to 0, which reports them as not measured.
  void review(EventCounts& counts);
  /// Sets the time running to 0 as review() does, but records nothing.
  void apply(const EventCatalog& catalog, std::vector<EventCounts::Cell>& cells) const;
  /// The events that have been on a counter but have counted nothing, as of the last review().
  const std::set<std::string>& suspects() const { return suspects_; }

 private:
  bool is_silent(const EventSeries& series) const;
  void trust_addends(const EventCatalog& catalog);

  bool trusts_all_zeros_ = false;
  std::set<std::string> trusted_;
  std::set<std::string> suspects_;
};

}  // namespace cgmeter
