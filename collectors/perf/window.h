#pragma once

#include <deque>
#include <memory>

#include "base/event_loop.h"
#include "metrics/event_counts.h"

namespace cgmeter {

/// The earlier readings against which derived gauges are computed, so that what one reader gets
/// does not depend on when another last read.
class CountHistory {
 public:
  /// `start` is the moment at which all totals were 0.
  explicit CountHistory(std::shared_ptr<const EventCounts> start) : kept_{std::move(start)} {}

  /// The newest kept reading that is at least `window` older than `now`, or else the oldest.
  /// Drops those before it.
  std::shared_ptr<const EventCounts> baseline(Clock::time_point now, Clock::duration window);
  /// Keeps the reading unless it is within a tenth of the window of the last that was kept. Where
  /// ten readings would take more than 8 MiB, that spacing grows to as much as half of the window.
  void offer(std::shared_ptr<const EventCounts> counts, Clock::duration window);

 private:
  std::deque<std::shared_ptr<const EventCounts>> kept_;  // the oldest first; never empty
};

}  // namespace cgmeter
