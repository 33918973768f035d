#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace cgmeter {

/// Each bucket of a native histogram is 2^(2^-schema) times as wide as the last: 19% wider here.
inline constexpr int kNativeSchema = 2;
/// The index of the native bucket that ends at 2^-20 s, about 1 µs. All shorter durations are
/// counted in this bucket too.
inline constexpr int kZeroBucket = -80;

/// Durations are counted in bins. Every boundary of a native or a classic bucket is also a bin
/// boundary, so both kinds of histogram can be computed exactly from the bins.
struct DurationBin {
  uint64_t longest_ns;
  int native_bucket;
  std::string_view classic_bound;  ///< the `le` label if a classic bucket ends here; else empty
};

/// The bins in ascending order. The last bin holds all durations over 128 s, and has le="+Inf".
std::span<const DurationBin> duration_bins();

struct Histogram {
  uint64_t sum_ns = 0;
  std::vector<uint64_t> counts;  ///< for each of duration_bins()
};

}  // namespace cgmeter
