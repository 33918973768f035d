#pragma once

#include <array>
#include <optional>
#include <vector>

#include "collectors/kernel/io_parse.h"

namespace cgmeter {

/// What a v2 cgroup's files would have said at the moment of its removal.
struct RemovedCounts {
  std::array<Number, 3> cpu_time;    ///< usage, user and system, in nanoseconds
  std::array<Number, 5> throttling;  ///< in the order of cpu.stat, in ns; absent without a quota
  Number memory_peak;                ///< bytes
  Number refused_forks;              ///< without those of its descendants
  std::vector<DeviceValues> io;      ///< rbytes, wbytes, rios and wios
};

}  // namespace cgmeter
