#pragma once

#include "collectors/perf/plan/plan.h"
#include "daemon/findings.h"

namespace cgmeter {

/// Runs all of the plan's hardware groups together, for up to 0.4 s, to see whether they are
/// multiplexed. `core_sets` is the number of copies of the core events that count the same task at
/// once, such as 2 if both the root cgroup and a container have them. This process must have no
/// other events open meanwhile.
Finding try_multiplexing(PerfKernel& kernel, const Topology& topology, const PerfPlan& plan,
                         size_t core_sets);

}  // namespace cgmeter
