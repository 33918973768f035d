// The parts of judge(), one for each resource.
#pragma once

#include <string>

#include "metrics/verdict/suspects.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// A smaller share of the time is no holdup.
inline constexpr double kLeastShare = 0.05;

/// Each adds to the verdict on `workload`. `all` has every cgroup.
void judge_cpu(const Interval& workload, const Intervals& all, Verdict& verdict);
void judge_memory_and_io(const Interval& workload, Suspects& suspects, Verdict& verdict);

/// The ancestors that `all` has, the nearest first.
std::vector<const Interval*> ancestors_of(const Interval& cgroup, const Intervals& all);

/// "41%"
std::string say_percent(double share);
/// "1.5 GiB"
std::string say_bytes(double bytes);
/// "0.25 CPUs"
std::string say_cpus(double cpus);
/// "once" or "3 times"
std::string say_times(double count);

}  // namespace cgmeter
