#include "collectors/perf/totals/event_totals.h"

namespace cgmeter {

EventTotals::Entry& EventTotals::entry(Slot slot) {
  if (slot >= entries_.size()) entries_.resize(slot + 1);
  return entries_[slot];
}

void EventTotals::add(Slot slot, const Count& difference) {
  if (slot == kNoSlot) return;
  Entry& own = entry(slot);
  own.unscaled += difference;
  own.counted = true;
}

void EventTotals::add(const EventTotals& unscaled) {
  for (Slot slot = 0; slot < unscaled.entries_.size(); ++slot) {
    if (unscaled.entries_[slot].counted) add(slot, unscaled.entries_[slot].unscaled);
  }
}

void EventTotals::add_to_ancestors(std::span<const Slot> slots,
                                   std::span<EventTotals* const> ancestors) {
  for (const Slot slot : slots) {
    Entry& own = entry(slot);
    if (!own.counted) continue;
    const Count scaled = own.scaler.scale(std::exchange(own.unscaled, {}));
    own.total += scaled;
    for (EventTotals* ancestor : ancestors) {
      Entry& sum = ancestor->entry(slot);
      sum.total += scaled;
      sum.counted = true;
    }
  }
}

bool EventTotals::is_counting(const PerfSeries& series) const {
  if (series.extra) return extras_ && extras_->events.contains(series.event);
  return counting_.at(static_cast<size_t>(series.kind));
}

std::vector<EventCounts::Cell> EventTotals::scale(const std::vector<PerfSeries>& all_series) {
  std::vector<EventCounts::Cell> cells;
  cells.reserve(entries_.size());
  for (size_t i = 0; i < all_series.size(); ++i) {
    const PerfSeries& series = all_series[i];
    for (const Slot slot : series.slots) {
      if (slot >= entries_.size() || !entries_[slot].counted) continue;
      Entry& own = entries_[slot];
      own.total += own.scaler.scale(std::exchange(own.unscaled, {}));
      cells.resize(i + 1);
      cells[i].total += own.total;
      cells[i].counted = series.wanted && is_counting(series);
    }
  }
  return cells;
}

}  // namespace cgmeter
