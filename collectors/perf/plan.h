#pragma once

#include <string>
#include <vector>

#include "collectors/perf/counter_group.h"
#include "config/perf_request.h"

namespace cgmeter {

/// What this host will count of a request.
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
    Error why;                ///< the same for all that share a cause
    bool by_default = false;  ///< nobody asked for it by name
    std::string named_group;  ///< that is not counted because of it

    /// For people: the events, or "group NAME (events)".
    std::string subject() const;
  };

  std::vector<CounterGroup> groups;  ///< on one PMU each event is in one group only
  size_t running_groups = 0;         ///< the first so many; the rest never ran in a trial
  std::vector<std::string> events;   ///< all that were asked for, in that order, each once
  std::vector<GroupMetric> metrics;  ///< of the named groups' chosen variants
  std::vector<Shortfall> shortfalls;
};

/// Resolves the events and tries them. `kernel` is null where the cgroups are plain directories.
/// Throws BadInput for an unknown event, one name with two meanings, too many events, or a group
/// of --perf.events that is too large.
PerfPlan make_plan(const PerfRequest& request, const Topology& topology, const Paths& paths,
                   PerfKernel* kernel);

/// One for each cause, whose message starts with the events or groups that it affects.
std::vector<Error> group_by_cause(const std::vector<PerfPlan::Shortfall>& shortfalls);

/// One line for each cause.
void log_shortfalls(const PerfPlan& plan);

}  // namespace cgmeter
