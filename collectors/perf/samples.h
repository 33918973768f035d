// From the perf totals to the samples of a Reading.
#pragma once

#include "collectors/tree/collector.h"
#include "metrics/interval/interval.h"

namespace cgmeter {

/// Sets each cell's ratio to that of the interval, whose later reading has `counts`. Where the
/// cgroup has not run in the interval, the ratio stays as it was.
void set_ratios(const Interval& interval, EventCounts& counts);

/// Adds the counters of the cells that are being counted.
void add_perf_totals(std::span<const EventCounts::Cell> cells, const EventCatalog& catalog,
                     SubjectIndex subject, Reading& reading);
/// Adds a living cgroup's scaling ratios, and the groups' formulas over the interval.
void add_perf_gauges(const Interval& interval, const CgroupSamples& samples);

}  // namespace cgmeter
