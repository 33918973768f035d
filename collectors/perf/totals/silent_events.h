#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/event_counts.h"

namespace cgmeter {

/// Tells an event that is really 0 from one that can't count. A hypervisor that filters an event,
/// like an Arm core that lacks it, lets it open and run, and it then stays 0. So a hardware event
/// is shown as not measured until it has counted something, for any cgroup.
class SilentEvents {
 public:
  /// `cpuinfo` is the text of /proc/cpuinfo. On x86 with no hypervisor, every 0 is believed.
  explicit SilentEvents(std::string_view cpuinfo);

  /// Notes the events that have counted, and clears the time running of the others.
  void review(EventCounts& counts);
  /// Only clears.
  void apply(const EventCatalog& catalog, std::vector<EventCounts::Cell>& cells) const;
  /// Those that have been on a counter and not counted, as of the last review().
  const std::set<std::string>& suspects() const { return suspects_; }

 private:
  bool is_silent(const EventSeries& series) const;
  void vouch_for_addends(const EventCatalog& catalog);

  bool believes_zeros_ = false;
  std::set<std::string> heard_;
  std::set<std::string> suspects_;
};

}  // namespace cgmeter
