#pragma once

#include <string>
#include <vector>

#include "collectors/perf/plan/counter_group.h"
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
      lacking,  ///< this host lacks an event, term, PMU or tracefs that others may have
      too_large,
      never_runs,
      no_variant
    };

    Kind kind;
    std::string events;       ///< an event or "{a,b}"; empty where a named group has no variant
    Error why;                ///< identical for shortfalls with the same cause
    bool by_default = false;  ///< a default event, not requested by name
    std::string named_group;  ///< the named group that this disables, if any
    std::vector<Encoding> refused;  ///< the encodings that perf_event_open() refused, if any
    CounterGroup unschedulable;     ///< for `never_runs`: the group as planned

    /// For messages: the events, or "group NAME (events)".
    std::string subject() const;
  };

  /// What an entry of perf.extra adds for the cgroups that it chooses.
  struct Extra {
    ContainerMatch match;
    std::vector<CounterGroup> groups;  ///< without the events that all cgroups have
    std::vector<GroupMetric> metrics;
  };

  std::vector<CounterGroup> groups;  ///< for all cgroups; each event is counted once per PMU
  std::vector<std::string> events;   ///< all requested events, in order, without duplicates
  std::vector<GroupMetric> metrics;  ///< of the named groups' chosen variants
  std::vector<Extra> extras;
  std::vector<Shortfall> shortfalls;

  /// `groups` and the groups of all extras, without duplicates.
  std::vector<CounterGroup> all_groups() const;
  std::vector<GroupMetric> all_metrics() const;
  /// Whether the group is unschedulable: it never got counters in its trial run, and must not be
  /// opened until it passes another.
  bool is_unschedulable(const CounterGroup& group) const;
};

/// One Error for each cause. Its message names the events or groups that are not counted.
std::vector<Error> group_by_cause(const std::vector<PerfPlan::Shortfall>& shortfalls);

}  // namespace cgmeter
