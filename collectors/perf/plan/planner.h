#pragma once

#include <functional>
#include <vector>

#include "collectors/perf/plan/plan.h"

namespace cgmeter {

/// For a plan that is made while another is being counted.
struct Replanning {
  std::vector<CounterGroup> running;    ///< these need no trial run
  std::function<void()> while_waiting;  ///< called every millisecond of a trial run
};

/// Resolves the events and tries them. `kernel` is null where the cgroups are plain directories.
/// Throws BadInput only for what is wrong on every host: a mistyped generic event or modifier, one
/// name with two meanings, or too many events.
PerfPlan make_plan(const PerfRequest& request, const Topology& topology, const Paths& paths,
                   PerfKernel* kernel, const Replanning& replanning = {});

}  // namespace cgmeter
