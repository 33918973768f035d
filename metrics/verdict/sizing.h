// Suggests new values for limits that held a workload back. An optional result is unset if the
// values that it is computed from are not known.
#pragma once

#include <optional>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// The cgroup's demand at its busiest, in CPUs: what it used, plus what its quota denied it.
std::optional<double> cpu_demand(const CgroupInterval& cgroup);

/// Returns the current limit plus the `refaulted` bytes, clamped to between 1.25 and 2 times the
/// limit, in bytes. Without refaults, returns twice the limit. This is only a value to try, because
/// a cgroup's real need can't be measured while the limit constrains the cgroup.
std::optional<double> memory_limit_to_try(const CgroupInterval& cgroup, double refaulted);

/// Returns the rate that would have let the same I/O finish without losing `share` of the time:
/// `limit` / (1 - `share`), rounded to a whole multiple of `limit` from 2 to 10.
double io_limit_to_try(double limit, std::optional<double> share);

}  // namespace cgmeter
