#pragma once

#include <span>

#include "daemon/prometheus/api.h"

namespace cgmeter {

/// One series of a counter. Several may count the same thing: those of two jobs that scrape one
/// daemon, or the daemon's and the kubelet's.
struct CounterSource {
  GridValues values;
  /// For each point at which the series appears after an absence, what it held before it counted
  /// anything in that step, if that is known. May be empty.
  GridValues bases;
};

/// One total that never falls. It follows whichever source has counted the most, so it counts
/// nothing twice, and loses nothing while one source has a gap. A source that falls was reset. The
/// total is unknown before the first source begins, unless that source has a base.
GridValues merged_total(std::span<const CounterSource> sources);

/// The increase from each point to the next, the first of which is 0. A series that appears counts
/// from 0.
GridValues rough_increases(const GridValues& values);

}  // namespace cgmeter
