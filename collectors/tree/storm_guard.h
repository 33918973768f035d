#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/event_loop.h"

namespace cgmeter {

/// Holds the CPU time of one kind of notification to a burst and then a share of a core, by naming
/// the subtrees to stop listening to.
///
/// The allowance is common to all, so a workload gains nothing by spreading over many cgroups. Only
/// a subtree that has used a good part of it is muted, so its neighbours lose nothing.
class StormGuard {
 public:
  using Paths = std::set<std::string, std::less<>>;

  static constexpr std::chrono::milliseconds kBurst{100};
  static constexpr int kRefillFactor = 50;  ///< 2% of a core

  /// Returns the path of a subtree that is muted from now on.
  std::optional<std::string> charge(std::string_view path, Clock::duration used,
                                    Clock::time_point now);
  /// For the work of muting and releasing, which is nobody's fault.
  void debit(Clock::duration used, Clock::time_point now);

  bool is_muted(std::string_view path) const;
  /// None of them lies within another.
  const Paths& muted() const { return muted_; }
  /// When enough of the allowance is back for release().
  Clock::time_point calm_at() const { return full_at_ - (kBurst - kLeastGuilt) * kRefillFactor; }
  /// Returns the subtrees that were muted.
  Paths release();

 private:
  static constexpr Clock::duration kLeastGuilt = kBurst / 4;

  std::string find_suspect() const;
  std::string widen(std::string suspect) const;
  void forget_spending();

  Clock::time_point full_at_;
  std::map<std::string, Clock::duration, std::less<>> spent_;  // by path, since it was last full
  Clock::duration all_spent_{};
  Paths muted_;
};

}  // namespace cgmeter
