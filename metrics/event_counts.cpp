#include "metrics/event_counts.h"

namespace cgmeter {

const EventCounts::Row& EventCounts::row(uint64_t instance) const {
  static const Row kEmpty;
  const auto found = rows.find(instance);
  return found == rows.end() ? kEmpty : found->second;
}

SeriesCounts counts_between(const EventCounts::Row& earlier, const EventCounts::Row& later) {
  SeriesCounts counts(later.cells.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    if (later.cells[i].counted) counts[i] = difference(later.cells[i].total, earlier.cell(i).total);
  }
  return counts;
}

}  // namespace cgmeter
