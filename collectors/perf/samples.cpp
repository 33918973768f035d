#include "collectors/perf/samples.h"

#include <algorithm>

#include "base/text.h"
#include "config/named_groups.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kPerfEnabled{
    .name = "container_perf_events_enabled_seconds_total",
    .type = Family::counter,
    .unit = Family::nanoseconds,
    .help = "CPU time during which the hardware event should have been counted.",
    .carry_over = Family::monotonic,
    .since_daemon = true};

void add_formulas(const Interval& interval, const CgroupSamples& samples) {
  const EventCounts& counts = *interval.later().events();
  const EventCatalog& catalog = *counts.catalog;
  if (catalog.metrics.empty()) return;
  const auto& extras = counts.row(samples.cgroup.instance).extras;
  const auto values = interval.formulas(*samples.cgroup.identity);
  for (size_t i = 0; i < catalog.metrics.size(); ++i) {
    const GroupMetric& metric = catalog.metrics[i];
    const bool is_selected =
        i < catalog.common_metrics || (extras && extras->named_groups.contains(metric.group));
    if (const std::optional<double> value = values[i].value; is_selected && value)
      samples.add_real(kGroupMetric, *value, {{"group", metric.group}, {"metric", metric.name}});
  }
}

}  // namespace

std::vector<GroupMetric> implied_metrics_of(const EventCatalog& catalog) {
  static const std::vector<GroupMetric> kIpcMetrics =
      load_named_groups("", {"ipc"}).front().variants.back().metrics;
  const auto is_counted = [&](const std::string& name) {
    return std::ranges::any_of(catalog.events, [&](const EventCatalog::Event& event) {
      return event.kind && to_lower(event.name) == name;
    });
  };
  std::vector<GroupMetric> metrics = kIpcMetrics;
  std::erase_if(metrics, [&](const GroupMetric& metric) {
    return std::ranges::count(catalog.metrics, metric.name, &GroupMetric::name) > 0 ||
           !std::ranges::all_of(metric.formula.events(), is_counted);
  });
  return metrics;
}

void set_ratios(const Interval& interval, EventCounts& counts) {
  for (auto& [instance, row] : counts.rows) {
    const EventCounts::Row& before = interval.earlier()->events()->row(instance);
    const SeriesCounts counted = interval.event_counts(instance);
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const Count since = counted[i].value_or(Count());
      row.cells[i].ratio = since.enabled > 0 ? measured_share(since) : before.cell(i).ratio;
    }
  }
}

void add_perf_totals(std::span<const EventCounts::Cell> cells, const EventCatalog& catalog,
                     SubjectIndex subject, Reading& reading) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].counted) continue;
    const Count& total = cells[i].total;
    const EventSeries& series = catalog.series[i];
    reading.add(series.kind == PmuKind::uncore ? kUncoreEvents : kPerfEvents, subject, total.value,
                series.labels);
    if (series.kind != PmuKind::core) continue;
    reading.add(kPerfEnabled, subject, total.enabled, series.labels);
    reading.add(kPerfRunning, subject, total.running, series.labels);
  }
}

void add_perf_gauges(const Interval& interval, const CgroupSamples& samples) {
  const EventCounts& counts = *interval.later().events();
  const std::vector<EventCounts::Cell>& cells = counts.row(samples.cgroup.instance).cells;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].counted) continue;
    const EventSeries& series = counts.catalog->series[i];
    samples.add_real(series.kind == PmuKind::uncore ? kUncoreRatio : kPerfRatio, cells[i].ratio,
                     series.labels);
  }
  add_formulas(interval, samples);
}

}  // namespace cgmeter
