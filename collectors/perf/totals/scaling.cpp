#include "collectors/perf/totals/scaling.h"

#include <algorithm>
#include <utility>

namespace cgmeter {
namespace {

__extension__ using Wide = unsigned __int128;

uint64_t saturate(Wide value) {
  return static_cast<uint64_t>(std::min<Wide>(value, UINT64_MAX));
}

}  // namespace

Count Scaler::scale(const Count& interval) {
  if (is_timeless(interval)) return interval;
  if (interval.running == 0) {
    unmeasured_ = saturate(Wide{unmeasured_} + interval.enabled);
    return {0, interval.enabled, 0};
  }
  // `gap` is the time for which the event was enabled but didn't run before this interval. A short
  // gap is normal multiplexing and is extrapolated. A long gap is starvation and is not.
  const uint64_t gap = std::exchange(unmeasured_, 0);
  const uint64_t enabled = std::max(interval.enabled, interval.running);
  const uint64_t scaled_to = saturate(std::min(Wide{enabled} + (gap <= kLongestCarry ? gap : 0),
                                               Wide{interval.running} * kLargestFactor));
  const Wide estimate =
      (Wide{interval.value} * scaled_to + interval.running / 2) / interval.running;
  return {saturate(estimate), enabled, interval.running};
}

}  // namespace cgmeter
