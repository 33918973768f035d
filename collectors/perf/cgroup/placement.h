#pragma once

#include <functional>

#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Where the cgroup backend opens hardware events. Nested cgroups must not compete for counters,
/// so at most two sets of events count a task: the root's and one other.
enum class Placement {
  own,      ///< the root, a container, or another outermost cgroup that holds a workload
  sum,      ///< above `own` cgroups: it adds up their counts
  covered,  ///< below an `own` cgroup: it has no hardware series
};

/// Calls `place` for each selected cgroup, parents first. `has_tasks` tells whether a cgroup has
/// tasks of its own, and is asked only where that matters.
void place_hardware_events(const Cgroup& root, const std::function<bool(const Cgroup&)>& has_tasks,
                           const std::function<void(const Cgroup&, Placement)>& place);

}  // namespace cgmeter
