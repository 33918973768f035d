#pragma once

#include <cstdint>

namespace cgmeter {

/// A perf event's value and times as the kernel reports them, or a sum or difference of those.
struct Count {
  uint64_t value = 0;
  uint64_t enabled = 0;  ///< time_enabled: ns for which the event should have counted
  uint64_t running = 0;  ///< time_running: ns for which the event was on a counter

  /// Saturates instead of wrapping.
  Count& operator+=(const Count& other);
  bool operator==(const Count&) const = default;
};

/// The increase between two reads of one event. A field that decreased gives 0.
Count difference(const Count& now, const Count& before);

/// Whether the value increased while `enabled` and `running` did not. Such a count is exact.
inline bool is_timeless(const Count& count) {
  return count.value > 0 && count.enabled == 0 && count.running == 0;
}

/// A Count with the same `enabled` time, as if the event had never been on a counter.
inline Count unmeasured(const Count& count) {
  return {0, count.enabled, 0};
}

/// running / enabled, from 0 to 1; 0 if `enabled` is 0.
double measured_share(const Count& count);

}  // namespace cgmeter
