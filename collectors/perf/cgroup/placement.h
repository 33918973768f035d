#pragma once

#include <functional>

#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Where the cgroup backend opens hardware events. Nested cgroups must not compete for PMU
/// counters, so at most two sets of events count a task: the root's set, and the set of one other
/// cgroup.
enum class Placement {
  own,      ///< the root, a container, or another outermost cgroup that holds a workload
  sum,      ///< an ancestor of `own` cgroups, which exports the sum of their counts
  covered,  ///< a descendant of an `own` cgroup other than the root; has no hardware series
};

/// Calls `place` for each selected cgroup, parents first. `has_tasks` returns whether a cgroup has
/// tasks of its own, and is called only if the placement depends on the answer.
void place_hardware_events(const Cgroup& root, const std::function<bool(const Cgroup&)>& has_tasks,
                           const std::function<void(const Cgroup&, Placement)>& place);

}  // namespace cgmeter
