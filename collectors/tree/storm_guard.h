#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/cpu_budget.h"

namespace cgmeter {

/// Holds the CPU time of one kind of notification to its account in the CpuBudget, by naming the
/// subtrees to stop listening to.
///
/// The account is common to all, so a workload gains nothing by spreading over many cgroups. Only
/// a subtree that has used a good part of it is muted, so its neighbours lose nothing.
class StormGuard {
 public:
  using Paths = std::set<std::string, std::less<>>;

  static constexpr std::chrono::milliseconds kBurst{100};

  explicit StormGuard(const CpuBudget& budget) : account_(budget, kBurst) {}

  /// Returns the path of a subtree that is muted from now on.
  std::optional<std::string> charge(std::string_view path, Clock::duration used,
                                    Clock::time_point now);
  /// For the work of muting and releasing, which is nobody's fault.
  void debit(Clock::duration used, Clock::time_point now) { account_.charge(used, now); }

  bool is_muted(std::string_view path) const;
  /// None of them lies within another.
  const Paths& muted() const { return muted_; }
  /// How long until enough of the burst is back for release().
  Clock::duration until_calm(Clock::time_point now) const {
    return account_.pause(kLeastGuilt, now);
  }
  /// Returns the subtrees that were muted.
  Paths release();

 private:
  static constexpr Clock::duration kLeastGuilt = kBurst / 4;

  std::string find_suspect() const;
  std::string widen(std::string suspect) const;
  void forget_spending();

  CpuAccount account_;
  std::map<std::string, Clock::duration, std::less<>> spent_;  // by path, since it last had no debt
  size_t spent_bytes_ = 0;
  Clock::duration all_spent_{};
  Paths muted_;
};

}  // namespace cgmeter
