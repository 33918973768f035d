#pragma once

#include <functional>
#include <vector>

#include "collectors/perf/plan/plan.h"

namespace cgmeter {

/// Extra inputs for making a plan while the events of an earlier plan are being counted.
struct Replanning {
  std::vector<CounterGroup> running;    ///< groups that are counting, and need no trial run
  std::function<void()> while_waiting;  ///< called every millisecond of a trial run
};

/// Resolves the events and tests them on the kernel. `kernel` is null if the cgroups are plain
/// directories. Throws BadInput only for what is wrong on every host: a mistyped generic event or
/// modifier, one name with two meanings, or too many events.
PerfPlan make_plan(const PerfRequest& request, const Topology& topology, const Paths& paths,
                   PerfKernel* kernel, const Replanning& replanning = {});

}  // namespace cgmeter
