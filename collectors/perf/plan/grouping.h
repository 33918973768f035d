#pragma once

#include <vector>

#include "collectors/perf/names/resolve.h"
#include "collectors/perf/plan/counter_group.h"
#include "collectors/perf/plan/trial.h"

/// Turns the members of one EventSet into groups that the kernel accepts.
namespace cgmeter {

struct TriedMember {
  CounterGroup::Member member;
  int error = 0;  ///< the errno of opening it alone, or 0
};

/// Intel's driver refuses a topdown-* event unless `slots` leads its group. This retries the
/// refused members with each other member as the leader, and then with an added `slots` event. The
/// first leader that works is put at the front of `tried`, and the errors of the members that open
/// under it are cleared.
void retry_behind_leaders(std::vector<TriedMember>& tried, const Topology& topology, Trial& trial);

/// One group for each PMU that the members use. Throws HostLacks if uncore events are mixed with
/// others.
std::vector<CounterGroup> split_by_pmu(const std::vector<CounterGroup::Member>& members,
                                       const GroupModifiers& modifiers);

/// Makes a group of each member, except that members with `needs_leader` stay with the leader.
std::vector<CounterGroup> break_up(const CounterGroup& group);

/// Merges groups whose members need the same leader, because a PMU has only one counter for
/// `slots`. Only the groups at the indexes `unbraced`, which the user wrote without braces, are
/// merged.
void share_leaders(std::vector<CounterGroup>& groups, std::vector<size_t> unbraced, Trial& trial);

}  // namespace cgmeter
