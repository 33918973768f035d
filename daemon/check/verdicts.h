#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "daemon/check/bench_counter.h"
#include "daemon/findings.h"
#include "metrics/formula.h"

namespace cgmeter {

using BenchCounts = std::map<Bench, BenchCount>;

/// What was counted on one kind of core.
struct CoreCounts {
  std::string pmu;                            ///< the core PMU; empty if no group uses a core PMU
  std::map<std::string, BenchCounts> events;  ///< by name

  /// Whether the group can count on these cores.
  bool runs(const CounterGroup& group) const {
    return group.kind != PmuKind::core || group.pmu == pmu;
  }
};

/// Returns a finding for each event and formula. On a hybrid CPU, an event or formula that depends
/// on the core PMU gets a finding for each kind of core.
std::vector<Finding> judge_counts(std::span<const CounterGroup> groups,
                                  std::span<const GroupMetric> metrics,
                                  std::span<const CoreCounts> cores);

}  // namespace cgmeter
