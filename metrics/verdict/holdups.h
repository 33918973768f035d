// The parts of judge(), one for each resource.
#pragma once

#include <string>

#include "metrics/verdict/suspects.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// A loss of less than this share of the time is not reported as a Holdup.
inline constexpr double kLeastShare = 0.05;

/// Each adds holdups to the verdict on `workload`.
void judge_cpu(const CgroupInterval& workload, size_t max_culprits, Verdict& verdict);
void judge_memory_and_io(const CgroupInterval& workload, Suspects& suspects, Verdict& verdict);

/// The cgroup's ancestors that are in the interval, nearest first, without the root.
std::vector<const CgroupInterval*> ancestors_of(const CgroupInterval& cgroup);

/// "41%"
std::string say_percent(double share);
/// "1.5 GiB"
std::string say_bytes(double bytes);
/// "0.25 CPUs"
std::string say_cpus(double cpus);
/// "once" or "3 times"
std::string say_times(double count);

/// The family's increase. If that is unknown, adds `what` to Verdict::unseen, except for a workload
/// that has ended and so has only its final counts.
std::optional<double> increase_or_unseen(const CgroupInterval& workload, const Family& family,
                                         std::string_view what, Verdict& verdict);

}  // namespace cgmeter
