#pragma once

#include <string>
#include <vector>

#include "collectors/perf/counter_group.h"
#include "config/perf_request.h"

namespace cgmeter {

/// The part of a request that this host will count.
struct PerfPlan {
  /// Something that was asked for and won't work.
  struct Shortfall {
    enum Kind {
      unavailable,
      not_permitted,
      no_pmu,
      unsupported,
      too_large,
      never_runs,
      no_variant
    };

    Kind kind;
    std::string events;       ///< an event or "{a,b}"; empty where a named group has no variant
    Error why;                ///< identical for shortfalls with the same cause
    bool by_default = false;  ///< a default event, not requested by name
    std::string named_group;  ///< the named group that this disables, if any

    /// For messages: the events, or "group NAME (events)".
    std::string subject() const;
  };

  std::vector<CounterGroup> groups;  ///< on one PMU each event is in one group only
  size_t running_groups = 0;         ///< `groups` from this index on never ran in the trial
  std::vector<std::string> events;   ///< all requested events, in order, without duplicates
  std::vector<GroupMetric> metrics;  ///< of the named groups' chosen variants
  std::vector<Shortfall> shortfalls;
};

/// Resolves the events and tries them. `kernel` is null where the cgroups are plain directories.
/// Throws BadInput for an unknown event, one name with two meanings, too many events, or a group
/// of --perf.events that is too large.
PerfPlan make_plan(const PerfRequest& request, const Topology& topology, const Paths& paths,
                   PerfKernel* kernel);

/// One Error for each cause. Its message starts with the affected events or groups.
std::vector<Error> group_by_cause(const std::vector<PerfPlan::Shortfall>& shortfalls);

/// Logs one line for each cause.
void log_shortfalls(const PerfPlan& plan);

}  // namespace cgmeter
