#include "daemon/prometheus/totals.h"

#include <algorithm>

namespace cgmeter {
namespace {

double gain(double before, double value) {
  return value >= before ? value - before : value;
}

/// The state of one source during the merge.
struct Progress {
  double value = NAN;  // the source's latest value
  double total = NAN;  // the merged total according to this source alone
};

}  // namespace

// Each source keeps its own running total, and the result is their maximum. Summing the largest
// increase of each step instead would overcount: the sources are scraped at different times, so the
// same increase can fall into different steps.
GridValues merged_total(std::span<const CounterSource> sources) {
  GridValues merged(sources.front().values.size(), NAN);
  std::vector<Progress> progress(sources.size());
  for (size_t point = 0; point < merged.size(); ++point) {
    double total = point > 0 ? merged[point - 1] : NAN;
    double largest_value = NAN;
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto& [values, start_values] = sources[i];
      if (!is_known(values[point])) continue;
      const bool appears = point > 0 && !is_known(values[point - 1]);
      if (appears && !start_values.empty() && is_known(start_values[point])) {
        if (!is_known(merged[point - 1])) std::fill_n(merged.begin(), point, start_values[point]);
        progress[i] = {start_values[point], merged[point - 1]};
      }
      progress[i] = {values[point], progress[i].total + gain(progress[i].value, values[point])};
      total = std::fmax(total, progress[i].total);
      largest_value = std::fmax(largest_value, values[point]);
    }
    merged[point] = is_known(total) ? total : largest_value;
    for (Progress& each : progress) {
      if (is_known(each.value) && !is_known(each.total)) each.total = merged[point];
    }
  }
  return merged;
}

GridValues rough_increases(const GridValues& values) {
  GridValues increases(values.size(), 0);
  double before = is_known(values.front()) ? values.front() : 0;
  for (size_t point = 1; point < values.size(); ++point) {
    if (is_known(values[point]))
      increases[point] = gain(std::exchange(before, values[point]), values[point]);
  }
  return increases;
}

}  // namespace cgmeter
