#pragma once

#include <functional>
#include <optional>
#include <string>

#include "metrics/reading.h"

namespace cgmeter {

/// Sets each cell's ratio for the time since `earlier`. Where the cgroup has not run since then,
/// the ratio stays what it was.
void set_ratios(const EventCounts& earlier, EventCounts& counts);

/// Adds the perf families for the reading's events(). Formulas cover the time since `earlier`.
void add_perf_samples(const EventCounts& earlier, Reading& reading);

/// What an event counted in an interval, summed over some of its series.
struct EventSum {
  Count count;
  PmuKind kind;
};

/// A formula over a cgroup's rates in an interval of `seconds`. Nothing if one of its events has no
/// sum, is a hardware event that did not run, or is a clock of the root: see is_clock_event().
std::optional<double> formula_value(
    const Formula& formula,
    const std::function<std::optional<EventSum>(const std::string&)>& sum_of, double seconds,
    bool is_root);

}  // namespace cgmeter
