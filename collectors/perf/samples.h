#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "metrics/reading.h"

namespace cgmeter {

/// Earlier readings, kept as baselines for the derived gauges, so that one reader's values don't
/// depend on when another last read.
class CountHistory {
 public:
  /// `start` is the moment at which all totals were 0.
  explicit CountHistory(std::shared_ptr<const EventCounts> start) : kept_{std::move(start)} {}

  /// The newest kept reading that is at least `window` older than `now`, or else the oldest.
  /// Drops older readings.
  std::shared_ptr<const EventCounts> baseline(Clock::time_point now, Clock::duration window);
  /// Keeps the reading if at least a tenth of the window has passed since the last kept one. If ten
  /// readings would take more than 8 MiB, that spacing grows, up to the whole window.
  void offer(std::shared_ptr<const EventCounts> counts, Clock::duration window);

 private:
  std::deque<std::shared_ptr<const EventCounts>> kept_;  // the oldest first; never empty
};

/// Sets each cell's ratio for the time since `earlier`. Where the cgroup has not run since then,
/// the ratio stays what it was.
void set_ratios(const EventCounts& earlier, EventCounts& counts);

/// Adds the perf families for the reading's events(). Formulas cover the time since `earlier`.

void add_perf_samples(
    const EventCounts& earlier, Reading& reading,
    const std::function<void()>& between_cgroups = [] {});

/// What an event counted in an interval, summed over some of its series.
struct EventSum {
  Count count;
  PmuKind kind;
};

/// Evaluates a formula over a cgroup's rates in an interval of `seconds`. Returns nullopt if an
/// event has no sum, is a hardware event that did not run, or is_clock_event() in the root cgroup.
std::optional<double> formula_value(
    const Formula& formula,
    const std::function<std::optional<EventSum>(const std::string&)>& sum_of, double seconds,
    bool is_root);

}  // namespace cgmeter
