#pragma once

#include <algorithm>
#include <cstdint>

namespace cgmeter {

struct CpuTimeSplit {
  uint64_t user = 0;
  uint64_t system = 0;
};

/// `split` with the same sum, but with neither part below what the files have shown before.
inline CpuTimeSplit at_least(CpuTimeSplit split, CpuTimeSplit shown) {
  const uint64_t sum = split.user + split.system;
  if (sum <= shown.user + shown.system) return shown;
  const uint64_t system = std::clamp(split.system, shown.system, sum - shown.user);
  return {sum - system, system};
}

/// As the kernel's files, this divides the exact run time in the ratio of the ticks.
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
