#include "metrics/verdict/work_time.h"

#include <fmt/core.h>

#include <algorithm>

#include "metrics/families.h"
#include "metrics/verdict/wording.h"

namespace cgmeter {

std::string LostTime::words() const {
  if (!share) return fmt::format("for {}{:.2f} s", is_upper_bound ? "up to " : "", seconds);
  return say_percent(*share) + " of the time that it had work";
}

WorkTime::WorkTime(const CgroupInterval& workload, double sampled_seconds)
    : interval_seconds_(workload.seconds()) {
  const auto run = workload.increase(kCpuUsage);
  if (!run) return;
  const auto waits = workload.waits();
  const double waited =
      waits ? waits->sum() + workload.increase(kCpuLost).value_or(0)
            : workload.increase(kCpuPressure).value_or(throttled_seconds(workload).value_or(0));
  // Take the larger pressure and not the sum, because reading reclaimed pages back counts as both.
  const auto blocked = workload.blocked();
  const double stalled = blocked ? blocked_off_cpu(workload, *blocked)
                                 : std::max(workload.increase(kMemoryPressure).value_or(0),
                                            workload.increase(kIoPressure).value_or(0));
  thread_seconds_ = *run + waited + stalled + sampled_seconds;
}

// Threads can have work at the same time. So the wall time in which the workload had work is at
// most the time summed over its threads, and at most the length of the interval.
LostTime WorkTime::of_wall_time(double seconds) const {
  return lost(std::min(seconds, interval_seconds_),
              std::min(thread_seconds_, std::optional(interval_seconds_)));
}

LostTime WorkTime::up_to(double seconds) const {
  LostTime bound = lost(seconds, std::nullopt);
  bound.is_upper_bound = true;
  return bound;
}

// A nearly idle workload can lose a large share of a very short work time. So a loss is significant
// only if it is also a minimum share of the whole interval. That minimum is lower if the loss is a
// large share of the work time.
LostTime WorkTime::lost(double seconds, std::optional<double> whole) const {
  constexpr double kLargeShare = 0.25;
  const double of_interval = seconds / interval_seconds_;
  if (!whole) return {seconds, std::nullopt, of_interval >= kMinShare};
  const double share = seconds > 0 ? seconds / std::max(*whole, seconds) : 0;
  const double least_of_interval = share >= kLargeShare ? 0.01 : 0.05;
  return {seconds, share, share >= kMinShare && of_interval >= least_of_interval};
}

double blocked_off_cpu(const CgroupInterval& workload, const ByBlockedCause<double>& blocked) {
  return std::max(blocked.sum() - workload.increase(kReclaimOnCpu).value_or(0), 0.0);
}

// The kernel sums the throttled time of all CPUs, but counts each period once.
std::optional<double> throttled_seconds(const CgroupInterval& cgroup) {
  const auto summed = cgroup.increase(kCfsThrottled);
  if (!summed) return cgroup.level(kCpuLimit) == 0 ? std::optional(0.0) : std::nullopt;
  double seconds = std::min(*summed, cgroup.seconds());
  const auto periods = cgroup.increase(kCfsThrottledPeriods);
  if (const auto microseconds = cgroup.level(kCpuPeriod); periods && microseconds)
    seconds = std::min(seconds, *periods * *microseconds / 1e6);
  return seconds;
}

}  // namespace cgmeter
