#include "collectors/perf/samples.h"

#include <algorithm>

#include "collectors/perf/names/generic_events.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kPerfEnabled{"container_perf_events_enabled_seconds_total",
                              Family::counter,
                              Family::nanoseconds,
                              "CPU time during which the hardware event should have been counted.",
                              Family::by_collector,
                              /*spans_restarts=*/false,
                              /*since_daemon=*/true};

void add_totals(const EventCounts::Row& row, SubjectIndex subject, Reading& reading) {
  for (size_t i = 0; i < row.cells.size(); ++i) {
    auto [total, ratio, counted] = row.cells[i];
    if (!counted) continue;
    if (row.inherited && i < row.inherited->size()) total += (*row.inherited)[i];
    const EventSeries& series = reading.events()->catalog->series[i];
    const bool uncore = series.kind == PmuKind::uncore;
    reading.add(uncore ? kUncoreEvents : kPerfEvents, subject, total.value, series.labels);
    if (!reading.subjects()[subject].gone) {
      reading.add_real(uncore ? kUncoreRatio : kPerfRatio, subject, ratio, series.labels);
    }
    if (series.kind == PmuKind::core) {
      reading.add(kPerfEnabled, subject, total.enabled, series.labels);
      reading.add(kPerfRunning, subject, total.running, series.labels);
    }
  }
}

/// `extras` is null unless the cgroup has had the same ones throughout the interval.
void add_formulas(const SeriesCounts& counts, const ExtraEvents* extras, double seconds,
                  SubjectIndex subject, Reading& reading) {
  const EventCatalog& catalog = *reading.events()->catalog;
  const auto sum_of = [&](const std::string& event) {
    std::optional<EventSum> sum;
    for (size_t i = 0; i < counts.size(); ++i) {
      if (!counts[i] || catalog.series[i].event != event) continue;
      if (!sum) sum = {{}, catalog.series[i].kind};
      sum->count += *counts[i];
    }
    return sum;
  };
  const bool is_root = reading.subjects()[subject].identity->kind == SubjectKind::root;
  for (size_t i = 0; i < catalog.metrics.size(); ++i) {
    const GroupMetric& metric = catalog.metrics[i];
    const bool is_extra = i >= catalog.common_metrics;
    if (is_extra && (extras == nullptr || !extras->named_groups.contains(metric.group))) continue;
    if (const auto value = formula_value(metric.formula, sum_of, seconds, is_root)) {
      reading.add_real(kGroupMetric, subject, *value,
                       {{"group", metric.group}, {"metric", metric.name}});
    }
  }
}

}  // namespace

std::shared_ptr<const EventCounts> CountHistory::baseline(Clock::time_point now,
                                                          Clock::duration window) {
  while (kept_.size() > 1 && now - kept_[1]->time >= window) kept_.pop_front();
  return kept_.front();
}

void CountHistory::offer(std::shared_ptr<const EventCounts> counts, Clock::duration window) {
  constexpr size_t kMaxCells = (size_t{8} << 20) / sizeof(EventCounts::Cell);
  size_t cells = 1;
  for (const auto& [instance, row] : counts->rows) cells += row.cells.size() + 2;  // the row itself
  const auto per_window = static_cast<int>(std::clamp<size_t>(kMaxCells / cells, 1, 10));
  if (counts->time - kept_.back()->time >= window / per_window) kept_.push_back(std::move(counts));
}

void set_ratios(const EventCounts& earlier, EventCounts& counts) {
  for (auto& [instance, row] : counts.rows) {
    const EventCounts::Row& before = earlier.row(instance);
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const Count since = difference(row.cells[i].total, before.cell(i).total);
      row.cells[i].ratio = since.enabled > 0 ? measured_share(since) : before.cell(i).ratio;
    }
  }
}

void add_perf_samples(const EventCounts& earlier, Reading& reading,
                      const std::function<void()>& between_cgroups) {
  const EventCounts& now = *reading.events();
  const double seconds = std::chrono::duration<double>(now.time - earlier.time).count();
  // Events that began at different times within the window can't be compared.
  const bool has_formulas =
      !now.catalog->metrics.empty() && now.catalog->generation == earlier.catalog->generation;
  for (SubjectIndex subject = 0; subject < reading.machine(); ++subject) {
    between_cgroups();
    const uint64_t instance = reading.subjects()[subject].identity->instance;
    add_totals(now.row(instance), subject, reading);
    if (!has_formulas || reading.subjects()[subject].gone) continue;
    const EventCounts::Row& before = earlier.row(instance);
    const EventCounts::Row& row = now.row(instance);
    const bool same_extras = before.extras == row.extras || before.cells.empty();
    add_formulas(counts_between(before, row), same_extras ? row.extras.get() : nullptr, seconds,
                 subject, reading);
  }
}

std::optional<double> formula_value(
    const Formula& formula,
    const std::function<std::optional<EventSum>(const std::string&)>& sum_of, double seconds,
    bool is_root) {
  return formula.evaluate([&](const std::string& event) -> std::optional<double> {
    const auto sum = sum_of(event);
    if (!sum || seconds <= 0 || (is_root && is_clock_event(event))) return std::nullopt;
    // Software events are never starved, so a zero is a real measurement.
    if (sum->kind != PmuKind::software && sum->count.running == 0) return std::nullopt;
    return static_cast<double>(sum->count.value) / seconds;
  });
}

}  // namespace cgmeter
