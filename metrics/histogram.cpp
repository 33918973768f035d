#include "metrics/histogram.h"

#include <array>
#include <cmath>

namespace cgmeter {
namespace {

constexpr int kLastBoundedBucket = 28;  // ends at 128 s

/// The classic buckets' upper bounds, in ns and as `le` labels in seconds. The labels are in
/// OpenMetrics' canonical form, which Prometheus also uses for bounds that it receives as numbers.
constexpr auto kClassicBounds = std::to_array<std::pair<uint64_t, std::string_view>>({
    {10'000, "1e-05"},
    {100'000, "0.0001"},
    {1'000'000, "0.001"},
    {2'500'000, "0.0025"},
    {5'000'000, "0.005"},
    {10'000'000, "0.01"},
    {25'000'000, "0.025"},
    {50'000'000, "0.05"},
    {100'000'000, "0.1"},
    {250'000'000, "0.25"},
    {1'000'000'000, "1.0"},
});

std::vector<DurationBin> make_duration_bins() {
  std::vector<DurationBin> bins;
  const auto* classic = kClassicBounds.begin();
  for (int bucket = kZeroBucket; bucket <= kLastBoundedBucket; ++bucket) {
    const auto edge = static_cast<uint64_t>(1e9 * std::exp2(std::ldexp(bucket, -kNativeSchema)));
    for (; classic != kClassicBounds.end() && classic->first <= edge; ++classic)
      bins.push_back({classic->first, bucket, classic->second});
    if (bins.empty() || bins.back().longest_ns < edge) bins.push_back({edge, bucket});
  }
  bins.push_back({INT64_MAX, kLastBoundedBucket + 1, "+Inf"});
  return bins;
}

}  // namespace

std::span<const DurationBin> duration_bins() {
  static const std::vector<DurationBin> kBins = make_duration_bins();
  return kBins;
}

}  // namespace cgmeter
