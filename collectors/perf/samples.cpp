#include "collectors/perf/samples.h"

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
  const EventCounts& earlier = *interval.earlier()->events();
  const EventCounts& later = *interval.later().events();
  const EventCatalog& catalog = *later.catalog;
  // Events that began at different times within the interval can't be compared.
  if (catalog.metrics.empty() || catalog.generation != earlier.catalog->generation) return;
  const EventCounts::Row& before = earlier.row(samples.cgroup.instance);
  const auto& extras = later.row(samples.cgroup.instance).extras;
  const bool has_steady_extras = extras && (before.extras == extras || before.cells.empty());

  const SeriesCounts counts = interval.event_counts(samples.cgroup.instance);
  const auto sum_of = [&](const std::string& event) { return sum_event(counts, catalog, event); };
  for (size_t i = 0; i < catalog.metrics.size(); ++i) {
    const GroupMetric& metric = catalog.metrics[i];
    const bool is_extra = i >= catalog.common_metrics;
    if (is_extra && !(has_steady_extras && extras->named_groups.contains(metric.group))) continue;
    if (const auto value = formula_value(metric.formula, sum_of, interval.event_seconds(),
                                         samples.cgroup.is_root()))
      samples.add_real(kGroupMetric, *value, {{"group", metric.group}, {"metric", metric.name}});
  }
}

}  // namespace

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
