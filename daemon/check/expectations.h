#pragma once

#include <string_view>
#include <vector>

#include "collectors/perf/plan/counter_group.h"
#include "daemon/check/microbenchmarks.h"

namespace cgmeter {

/// The range that a figure has in one workload, on any CPU that counts it correctly.
struct Expectation {
  /// What the bounds are multiplied by.
  enum Basis { one, work, seconds, work_per_second, seconds_per_work };
  /// The CPU's mode while it counts.
  enum Mode { user, kernel, either };

  Bench bench;
  double low;
  double high;  ///< may be infinite
  Basis basis = work;
  Mode mode = user;

  /// Whether a figure that stays 0 fails it.
  bool needs_counts() const { return low > 0; }
  /// Whether the event counts the workload's thread in this mode.
  bool is_seen_by(const Encoding& encoding) const;
};

using Expectations = std::vector<Expectation>;

/// By what the event's name says that it counts, or else by its generic encoding, and for the modes
/// that it counts in. Empty if nothing is known.
Expectations event_expectations(const CounterGroup::Member& member);

/// By a formula's name. Empty if nothing is known.
Expectations metric_expectations(std::string_view name);

}  // namespace cgmeter
