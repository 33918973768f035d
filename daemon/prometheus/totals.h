#pragma once

#include <span>

#include "daemon/prometheus/api.h"

namespace cgmeter {

/// One Prometheus series of a counter. Several series may count the same thing, as when two jobs
/// scrape one daemon, or when both the daemon and the kubelet export the counter.
struct CounterSource {
  GridValues values;
  /// At each point where the series appears after being absent: the counter's value at the start of
  /// that step, or NaN if that value is unknown. May be empty.
  GridValues start_values;
};

/// Merges the sources into one monotonic total. The total follows whichever source has counted the
/// most, so nothing is counted twice, and nothing is lost while one source has a gap. A decrease in
/// a source is a counter reset. The total is NaN before the earliest source's first sample, unless
/// that source has a value in `start_values` there.
GridValues merged_total(std::span<const CounterSource> sources);

/// For each point, the increase since the previous known value. The result at point 0 is 0. A
/// series that appears after point 0 counts from 0.
GridValues rough_increases(const GridValues& values);

}  // namespace cgmeter
