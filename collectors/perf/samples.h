// Converts the perf totals into the samples of a Reading.
#pragma once

#include "collectors/tree/collector.h"
#include "metrics/interval/interval.h"

namespace cgmeter {

/// Sets each cell's scaling ratio (time running over time enabled) for the interval. `counts`
/// belongs to the interval's later reading. If a cgroup has not run in the interval, its cells keep
/// their earlier ratios.
void set_ratios(const Interval& interval, EventCounts& counts);

/// Adds the counters of the cells that are being counted.
void add_perf_totals(std::span<const EventCounts::Cell> cells, const EventCatalog& catalog,
                     SubjectIndex subject, Reading& reading);
/// Adds an existing cgroup's gauges: the scaling ratios, and the values of the event groups'
/// formulas over the interval.
void add_perf_gauges(const Interval& interval, const CgroupSamples& samples);

/// See EventCatalog::implied_metrics.
std::vector<GroupMetric> implied_metrics_of(const EventCatalog& catalog);

}  // namespace cgmeter
