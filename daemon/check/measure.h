#pragma once

#include <span>
#include <string>
#include <vector>

#include "collectors/perf/plan/counter_group.h"
#include "daemon/findings.h"
#include "metrics/formula.h"

namespace cgmeter {

inline constexpr const char* kMeasureTopic = "measure";

/// Runs workloads whose counts are known, and reports whether each event of `groups` and each of
/// `metrics` gives a plausible value. Counts the calling thread, one group at a time, on one CPU of
/// `topology` for each core PMU. Takes up to a few seconds.
std::vector<Finding> measure_plausibility(std::span<const CounterGroup> groups,
                                          std::span<const GroupMetric> metrics,
                                          const Topology& topology);

}  // namespace cgmeter
