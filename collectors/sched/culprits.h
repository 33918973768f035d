#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "metrics/labels.h"

namespace cgmeter {

/// Chooses the few neighbours by which one workload's wait is served, and keeps their counters.
///
/// A counter grows only while its culprit is named, and the rest goes to `other`. So nothing moves
/// from one series to another, and none falls or jumps when the choice changes. The choice goes by
/// time, and not by the number of readings.
class Culprits {
 public:
  struct Blame {
    LabelSet culprit;  ///< the labels of its series
    uint64_t ns = 0;
  };

  /// Of the wait in about the last minute. Less would only make series come and go.
  static constexpr double kLeastSecondsToName = 0.001;
  static constexpr double kLeastSecondsToDisplace = 0.01;

  /// `blames` is what is new in the `elapsed` time. `total_ns` is the whole wait behind neighbours
  /// so far, which includes them.
  void update(std::span<const Blame> blames, uint64_t total_ns, std::chrono::nanoseconds elapsed,
              size_t places);

  /// With their totals.
  std::vector<Blame> named() const;
  uint64_t other_ns() const { return other_ns_; }

 private:
  struct Suspect {
    LabelSet labels;
    double recent = 0;   // seconds of wait, fading within a second
    double lasting = 0;  // the same, within a minute
    uint64_t new_ns = 0;
    uint64_t served_ns = 0;
    bool is_named = false;
  };

  void score(std::span<const Blame> blames, double seconds);
  void choose(size_t places);
  void drop_faded();

  std::vector<Suspect> suspects_;
  uint64_t named_ns_ = 0;  // of all who were ever named
  uint64_t other_ns_ = 0;
};

}  // namespace cgmeter
