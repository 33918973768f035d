#pragma once

#include <optional>
#include <string>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// A loss of less than this share of the time is too small to be reported as a Holdup.
inline constexpr double kMinShare = 0.1;

/// A stretch of lost time, as a part of the time in which the workload had work.
struct LostTime {
  double seconds = 0;
  std::optional<double> share;  ///< from 0 to 1; unset if the workload's CPU time is unknown
  bool is_significant = false;
  bool is_upper_bound = false;

  /// "41% of the time that it had work", or without a share "for 4.10 s".
  std::string words() const;
};

/// The time in which a workload had work: its threads ran, waited for a CPU, or were blocked. An
/// idle worker's sleep is no part of it.
class WorkTime {
 public:
  /// `sampled_seconds` is additional waiting time that only sampling shows: see
  /// sampled_wait_seconds().
  WorkTime(const CgroupInterval& workload, double sampled_seconds);

  /// Converts a loss in seconds that is summed over the threads, as run queue waits are.
  LostTime of_threads(double seconds) const { return lost(seconds, thread_seconds_); }
  /// Converts a loss in seconds of wall time during which at least one thread was affected, as
  /// pressure and throttling are measured.
  LostTime of_wall_time(double seconds) const;
  /// For an ancestor's loss, of which the workload's own counters don't show the workload's part.
  LostTime up_to(double seconds) const;

 private:
  LostTime lost(double seconds, std::optional<double> whole) const;

  double interval_seconds_;
  std::optional<double> thread_seconds_;
};

/// The blocked time in seconds, minus the time spent running reclaim, which is also CPU time.
double blocked_off_cpu(const CgroupInterval& workload, const ByBlockedCause<double>& blocked);

/// The wall time for which the cgroup's own quota held its tasks back.
std::optional<double> throttled_seconds(const CgroupInterval& cgroup);

}  // namespace cgmeter
