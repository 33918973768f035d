#pragma once

#include <algorithm>
#include <cstdint>

namespace cgmeter {

struct CpuTimeSplit {
  uint64_t user = 0;
  uint64_t system = 0;
};

/// Adjusts `split` so that neither user nor system time is below its value in `shown`, the split
/// that was last reported. The sum stays the same, unless it is below the sum of `shown`, in which
/// case the result is `shown`.
inline CpuTimeSplit at_least(CpuTimeSplit split, CpuTimeSplit shown) {
  const uint64_t sum = split.user + split.system;
  if (sum <= shown.user + shown.system) return shown;
  const uint64_t system = std::clamp(split.system, shown.system, sum - shown.user);
  return {sum - system, system};
}

/// Divides the exact run time `usage` into user and system time, in the ratio of the tick-sampled
/// times `ticked`, as the kernel's cputime_adjust() does for the files. All times are in ns.
inline CpuTimeSplit split_cpu_time(uint64_t usage, CpuTimeSplit ticked, CpuTimeSplit shown) {
  __extension__ using Wide = unsigned __int128;
  const uint64_t ticks = std::max<uint64_t>(ticked.user + ticked.system, 1);
  const auto system = static_cast<uint64_t>(Wide{usage} * ticked.system / ticks);
  return at_least({usage - system, system}, shown);
}

/// v2's files have whole microseconds.
inline constexpr uint64_t kV2TimeUnitNs = 1000;
/// cpuacct.stat has whole ticks of USER_HZ, which is 100.
inline constexpr uint64_t kCpuacctTickNs = 10'000'000;

}  // namespace cgmeter
