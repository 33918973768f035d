#pragma once

#include <vector>

#include "collectors/perf/names/resolve.h"
#include "collectors/perf/plan/counter_group.h"
#include "collectors/perf/plan/trial.h"

/// From the members of one EventSet to groups that the kernel takes.
namespace cgmeter {

struct TriedMember {
  CounterGroup::Member member;
  int error = 0;  ///< the errno of opening it alone, or 0
};

/// Intel's driver refuses a topdown-* event unless `slots` leads its group. This tries refused
/// members behind each other member, and then behind a `slots` of its own. It moves or adds the
/// leader that works to the front, and clears the errors of those that need it.
void retry_behind_leaders(std::vector<TriedMember>& tried, const Topology& topology, Trial& trial);

/// One group for each PMU that the members use. Throws HostLacks if uncore events are mixed with
/// others.
std::vector<CounterGroup> split_by_pmu(const std::vector<CounterGroup::Member>& members,
                                       const GroupModifiers& modifiers);

/// A group for each member, except that those that need the leader stay with it.
std::vector<CounterGroup> break_up(const CounterGroup& group);

/// Joins those of the groups at the indexes `unbraced` that have the same leader for their members'
/// sake, as a PMU has only one counter for `slots`.
void share_leaders(std::vector<CounterGroup>& groups, std::vector<size_t> unbraced, Trial& trial);

}  // namespace cgmeter
