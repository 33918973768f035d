#pragma once

#include <cstdint>

namespace cgmeter {

/// What the kernel gives for an event, or a difference or sum of such.
struct Count {
  uint64_t value = 0;
  uint64_t enabled = 0;  ///< ns for which the event should have counted
  uint64_t running = 0;  ///< ns for which it had a counter

  /// Stops at the largest number rather than wrap.
  Count& operator+=(const Count& other);
  bool operator==(const Count&) const = default;
};

/// What happened between two reads of one event. A field that went back adds nothing.
Count difference(const Count& now, const Count& before);

/// running / enabled, from 0 to 1; 0 if nothing was enabled.
double measured_share(const Count& count);

}  // namespace cgmeter
