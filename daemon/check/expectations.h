#pragma once

#include <string_view>
#include <vector>

#include "collectors/perf/plan/counter_group.h"
#include "daemon/check/microbenchmarks.h"

namespace cgmeter {

/// The range of an event's count or a formula's value in one workload, on any CPU that counts
/// correctly.
struct Expectation {
  /// What the bounds are multiplied by.
  enum Basis { one, work, seconds, work_per_second, seconds_per_work };
  /// The CPU mode in which the workload causes the counts.
  enum Mode { user, kernel, either };

  Bench bench;
  double low;
  double high;  ///< may be infinite
  Basis basis = work;
  Mode mode = user;

  /// Whether a value of 0 is outside the range.
  bool needs_counts() const { return low > 0; }
  /// Whether an event with this encoding counts the workload's thread in `mode`.
  bool is_seen_by(const Encoding& encoding) const;
};

using Expectations = std::vector<Expectation>;

/// The expected ranges of an event, looked up by its name or else by its generic encoding, and
/// adjusted for the modes that the event excludes. Empty for an unknown event.
Expectations event_expectations(const CounterGroup::Member& member);

/// The expected ranges of the formula called `name`. Empty for an unknown formula.
Expectations metric_expectations(std::string_view name);

}  // namespace cgmeter
