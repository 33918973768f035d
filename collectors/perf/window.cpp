#include "collectors/perf/window.h"

#include <algorithm>

namespace cgmeter {

std::shared_ptr<const EventCounts> CountHistory::baseline(Clock::time_point now,
                                                          Clock::duration window) {
  while (kept_.size() > 1 && now - kept_[1]->time >= window) kept_.pop_front();
  return kept_.front();
}

void CountHistory::offer(std::shared_ptr<const EventCounts> counts, Clock::duration window) {
  constexpr size_t kAffordableCells = (size_t{8} << 20) / sizeof(EventCounts::Cell);
  size_t cells = 1;
  for (const auto& [instance, row] : counts->rows) cells += row.cells.size();
  const auto per_window = static_cast<int>(std::clamp<size_t>(kAffordableCells / cells, 2, 10));
  if (counts->time - kept_.back()->time >= window / per_window) kept_.push_back(std::move(counts));
}

}  // namespace cgmeter
