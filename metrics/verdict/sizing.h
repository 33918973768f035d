// To what a limit that held a workload back should be raised. Each result is unset if the limit is
// not known.
#pragma once

#include <optional>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// In CPUs: what the cgroup used and was denied at its busiest.
std::optional<double> cpu_demand(const CgroupInterval& cgroup);

/// In bytes. What a cgroup needs can't be seen while its limit holds it down. So this is the limit
/// with the `refaulted` bytes added, from a quarter more than the limit to twice the limit. With
/// nothing read back, it is twice the limit.
std::optional<double> memory_limit_to_try(const CgroupInterval& cgroup, double refaulted);

/// The rate at which the work would have been done without the lost `share` of the time, from twice
/// the limit to ten times.
double io_limit_to_try(double limit, std::optional<double> share);

}  // namespace cgmeter
