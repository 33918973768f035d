#include "metrics/event_counts.h"

#include "base/text.h"

namespace cgmeter {

const EventCounts::Row& EventCounts::row(uint64_t instance) const {
  static const Row kEmpty;
  const auto found = rows.find(instance);
  return found == rows.end() ? kEmpty : found->second;
}

std::optional<EventSum> sum_event(const SeriesCounts& counts, const EventCatalog& catalog,
                                  std::string_view event) {
  std::optional<EventSum> sum;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (!counts[i] || catalog.series[i].event != event) continue;
    if (!sum) sum = {{}, catalog.series[i].kind};
    sum->count += *counts[i];
  }
  return sum;
}

bool is_clock_event(std::string_view event) {
  const std::string name = to_lower(split_once(event, ':').first);
  return name == "cpu-clock" || name == "task-clock";
}

std::optional<double> formula_value(
    const Formula& formula,
    const std::function<std::optional<EventSum>(const std::string&)>& sum_of, double seconds,
    bool is_root) {
  return formula.evaluate([&](const std::string& event) -> std::optional<double> {
    const auto sum = sum_of(event);
    if (!sum || seconds <= 0 || (is_root && is_clock_event(event))) return std::nullopt;
    // Software events are never multiplexed, so a zero is a real measurement.
    if (sum->kind != PmuKind::software && sum->count.running == 0) return std::nullopt;
    return static_cast<double>(sum->count.value) / seconds;
  });
}

}  // namespace cgmeter
