#pragma once

#include <array>
#include <optional>
#include <vector>

#include "collectors/kernel/io_parse.h"

namespace cgmeter {

/// What a cgroup's files would have said at the moment of its removal.
struct RemovedCounts {
  std::array<Number, 3> cpu_time;    ///< usage, user and system, in nanoseconds
  bool cpu_time_is_v1 = false;       ///< from cpuacct, and not from the unified hierarchy
  std::array<Number, 5> throttling;  ///< in the order of cpu.stat, in ns; absent without a quota
  Number memory_peak;                ///< bytes
  Number refused_forks;              ///< without those of its descendants
  /// Bytes read and written, and requests to read and to write. On v1 the bytes of synchronous,
  /// asynchronous and discard requests follow.
  std::vector<DeviceValues> io;
};

}  // namespace cgmeter
