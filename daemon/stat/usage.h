#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "metrics/event_counts.h"

namespace cgmeter {

/// What one cgroup did in a period. Unset values were not measured.
struct Usage {
  enum Time { user, system, throttled, cpu_wait, memory_wait, io_wait };
  static constexpr size_t kTimes = 6;
  using Times = std::array<std::optional<uint64_t>, kTimes>;  ///< ns

  SeriesCounts counts;  ///< scaled
  Times times;
  /// The wall time that `times` cover: shorter if the cgroup was created or removed in the period.
  double timed_seconds = 0;
};

}  // namespace cgmeter
