#include "metrics/verdict/sizing.h"

#include <algorithm>
#include <cmath>

#include "metrics/families.h"

namespace cgmeter {
namespace {

/// The mean demand, in CPUs, over the CFS periods in which the cgroup was throttled: the quota plus
/// the throttled time per period. The kernel sums the throttled time over the CPUs, so that time
/// approximates the CPU time that was denied.
std::optional<double> demand_in_throttled_periods(const CgroupInterval& cgroup, double quota) {
  const auto throttled = cgroup.increase(kCfsThrottled);
  const double microseconds =
      cgroup.increase(kCfsThrottledPeriods).value_or(0) * cgroup.level(kCpuPeriod).value_or(0);
  if (quota == 0 || !throttled || microseconds == 0) return std::nullopt;
  return quota + *throttled * 1e6 / microseconds;
}

}  // namespace

// Uses the measured peak if it exceeds the quota, and otherwise estimates the demand from
// throttling. kPeakDemand exists only for workloads, and only with the scheduler's BPF program.
std::optional<double> cpu_demand(const CgroupInterval& cgroup) {
  const double quota = cgroup.level(kCpuLimit).value_or(0);
  const auto peak = cgroup.level(kPeakDemand);
  const auto demand = peak > quota ? peak : demand_in_throttled_periods(cgroup, quota);
  if (!demand) return std::nullopt;
  // Round up to a multiple of 0.05 CPUs that is above the quota. Take 2% off the demand first, so
  // that a measurement just above a multiple doesn't add a whole step.
  constexpr double kStep = 0.05;
  return std::ceil(std::max(*demand * 0.98, quota + kStep / 2) / kStep) * kStep;
}

std::optional<double> memory_limit_to_try(const CgroupInterval& cgroup, double refaulted) {
  constexpr double kMebibyte = 1 << 20;
  const double limit = cgroup.level(kMemoryLimit).value_or(0);
  if (limit == 0) return std::nullopt;
  const double more = refaulted > 0 ? std::clamp(refaulted, limit / 4, limit) : limit;
  return std::ceil((limit + more) / kMebibyte) * kMebibyte;
}

double io_limit_to_try(double limit, std::optional<double> share) {
  return limit * std::round(1 / std::clamp(1 - share.value_or(0), 0.1, 0.5));
}

}  // namespace cgmeter
