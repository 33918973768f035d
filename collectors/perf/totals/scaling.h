#pragma once

#include <cstdint>

#include "metrics/count.h"

/// Turns multiplexed readings into totals that never fall and never spike. docs/dev/scaling.md has
/// the rules; every backend and command goes through this code.
namespace cgmeter {

/// Scales the successive intervals of one series on one PMU.
class Scaler {
 public:
  static constexpr uint64_t kLongestCarry = 100'000'000;  // ns
  static constexpr uint64_t kLargestFactor = 100;

  /// `interval` is the sum of the differences on the series' CPUs. Returns it with `value` replaced
  /// by the scaled estimate.
  Count scale(const Count& interval);

 private:
  uint64_t unmeasured_ = 0;  // ns enabled since the event last ran
};

}  // namespace cgmeter
