#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/cpu_budget.h"

namespace cgmeter {

/// Keeps the CPU time spent on one kind of notification within the CpuBudget, by choosing cgroup
/// subtrees to mute. The caller stops listening to those subtrees.
///
/// All cgroups share one CpuAccount, so a workload gains nothing by spreading its activity over
/// many cgroups. Only a subtree that has used a large part of the CPU time is muted, so quiet
/// neighbours are not affected.
class StormGuard {
 public:
  using Paths = std::set<std::string, std::less<>>;

  static constexpr std::chrono::milliseconds kBurst{100};

  explicit StormGuard(const CpuBudget& budget) : account_(budget, kBurst) {}

  /// Charges the CPU time `used` for a notification about the cgroup `path`. If the account is
  /// exhausted, may mute a subtree, and then returns that subtree's path.
  std::optional<std::string> charge(std::string_view path, Clock::duration used,
                                    Clock::time_point now);
  /// Charges the account without attributing the time to a cgroup, as for the work of muting and
  /// unmuting.
  void charge_unattributed(Clock::duration used, Clock::time_point now) {
    account_.charge(used, now);
  }

  bool is_muted(std::string_view path) const;
  /// The roots of the muted subtrees. No muted subtree lies within another.
  const Paths& muted() const { return muted_; }
  /// The wall time until the account has regained a quarter of its burst, when the caller should
  /// call unmute_all().
  Clock::duration time_until_unmute(Clock::time_point now) const {
    return account_.pause(kMinCpuTimeToMute, now);
  }
  /// Unmutes all subtrees, and returns their paths.
  Paths unmute_all();

 private:
  /// Nothing is muted until notifications from unmuted cgroups have used this much CPU time.
  static constexpr Clock::duration kMinCpuTimeToMute = kBurst / 4;

  std::string busiest_subtree() const;
  std::string widen_to_ancestor(std::string subtree) const;
  void clear_cpu_times();

  CpuAccount account_;
  /// Cleared when the account has no debt, when the map is full, and on muting or unmuting.
  std::map<std::string, Clock::duration, std::less<>> cpu_time_by_path_;
  size_t map_bytes_ = 0;  // the estimated memory use of cpu_time_by_path_
  Clock::duration total_cpu_time_{};
  Paths muted_;
};

}  // namespace cgmeter
