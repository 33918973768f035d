#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace cgmeter {

/// A native histogram's buckets grow by a factor of 2^(2^-schema), which is 19%.
inline constexpr int kNativeSchema = 2;
/// The native bucket that ends at 2^-20 s, about a microsecond. It takes everything shorter too.
inline constexpr int kZeroBucket = -80;

/// Durations are counted in bins whose edges are those of the native and the classic buckets
/// together, so that both forms are exact.
struct DurationBin {
  uint64_t longest_ns;
  int native_bucket;
  std::string_view classic_bound;  ///< the `le` label if a classic bucket ends here; else empty
};

/// In ascending order. The last takes all durations over 128 s, and ends the classic bucket +Inf.
std::span<const DurationBin> duration_bins();

struct Histogram {
  uint64_t sum_ns = 0;
  std::vector<uint64_t> counts;  ///< for each of duration_bins()
};

}  // namespace cgmeter
