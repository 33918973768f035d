#include "daemon/stat/rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/stat/derived.h"

namespace cgmeter {
namespace {

using PlaceKey = std::pair<std::array<uint64_t, 3>, std::string>;  // sort key and name

PlaceKey place_key(const Cpu& cpu, Aggregation aggregation) {
  switch (aggregation) {
    case Aggregation::total:
      break;
    case Aggregation::socket:
      return {{cpu.socket}, fmt::format("S{}", cpu.socket)};
    case Aggregation::die:
      return {{cpu.socket, cpu.die}, fmt::format("S{}-D{}", cpu.socket, cpu.die)};
    case Aggregation::node:
      return {{cpu.node}, fmt::format("N{}", cpu.node)};
    case Aggregation::core:
      return {{cpu.socket, cpu.die, cpu.core},
              fmt::format("S{}-D{}-C{}", cpu.socket, cpu.die, cpu.core)};
    case Aggregation::cpu:
      return {{static_cast<uint64_t>(cpu.number)}, fmt::format("CPU{}", cpu.number)};
  }
  return {};
}

/// A named group that can't be counted has no events in the plan, so it gets one row.
std::vector<std::string> events_to_show(const PerfPlan& plan) {
  std::vector<std::string> events = plan.events;
  for (const PerfPlan::Shortfall& shortfall : plan.shortfalls) {
    if (!shortfall.named_group.empty()) events.push_back("group " + shortfall.named_group);
  }
  return events;
}

/// The wall time in which no task was running or runnable. Throttled tasks count as runnable.
///
/// The kernel doesn't count that time. CPU time is summed over the CPUs, so subtracting it gives a
/// lower bound, which is exact unless tasks ran on several CPUs at once.
StatTime blocked_time(const Usage& usage, const std::string& not_reported) {
  constexpr double kClockError = 1.05;
  StatTime blocked{"blocked_time", "blocked or idle, at least", std::nullopt, not_reported};
  const UsedTimes& times = usage.times;
  // Prefer PSI's "full" CPU time, because the time in which one task waited while another ran is
  // already in the CPU time. Before Linux 5.13 the kernel reports only "some".
  const auto waited = times.cpu_stall ? times.cpu_stall : times.cpu_wait;
  if (!times.user || !times.system || !waited) return blocked;
  const double wall = usage.timed_seconds * 1e9;
  const auto busy = static_cast<double>(*times.user + *times.system + *waited);
  if (busy > wall * kClockError) {
    blocked.why_unknown = "its tasks ran on several CPUs at once";
  } else {
    blocked.nanoseconds = static_cast<uint64_t>(std::max(0.0, wall - busy));
  }
  return blocked;
}

std::vector<StatTime> split_wall_time(const Usage& usage) {
  const UsedTimes& times = usage.times;
  const std::string not_reported = "the kernel doesn't tell";
  std::vector<StatTime> parts{
      {"user_time", "user", times.user, not_reported},
      {"system_time", "system", times.system, not_reported},
      {"throttled_time", "throttled", times.throttled, "no CPU limit of its own"},
      {"cpu_wait_time", "waiting for a CPU", times.cpu_wait, not_reported},
      {"memory_wait_time", "waiting for memory", times.memory_wait, not_reported},
      {"io_wait_time", "waiting for I/O", times.io_wait, not_reported}};
  parts.push_back(blocked_time(usage, not_reported));
  return parts;
}

/// The formula's unit followed by its name, as several formulas may have the same unit.
std::string unit_of(const GroupMetric& formula) {
  return formula.unit.empty() ? formula.name : fmt::format("{} ({})", formula.unit, formula.name);
}

/// The metric's column heading for --metric-only. As in perf, rates and "CPUs utilized" have no
/// column, so the result is empty for them.
std::string column_of(const StatMetric& metric, const std::string& event) {
  if (metric.unit.ends_with("/sec") || is_clock_event(event)) return "";
  const std::string_view modifiers = split_once(event, ':').second;
  return modifiers.empty() ? metric.unit : fmt::format("{}:{}", metric.unit, modifiers);
}

bool did_nothing(const Usage& usage) {
  const auto was_enabled = [](const auto& count) { return count && count->enabled > 0; };
  return std::ranges::none_of(usage.counts, was_enabled) &&
         std::ranges::none_of(kTimeSources,
                              [&](const auto& source) { return usage.times.*source.first > 0U; });
}

}  // namespace

RowMaker::RowMaker(const PerfPlan& plan, const std::vector<EventSeries>& series,
                   const std::vector<Cpu>& cpus, Aggregation aggregation)
    : aggregation_(aggregation), events_(events_to_show(plan)), formulas_(plan.metrics) {
  struct Place {
    size_t cpus = 0;
    std::map<std::string, Cell> cells;
  };
  std::map<PlaceKey, Place> places;
  for (const Cpu& cpu : cpus) ++places[place_key(cpu, aggregation)].cpus;
  for (size_t i = 0; i < series.size(); ++i) {  // includes series whose CPUs are now offline
    Cell& cell = places[place_key(series[i].cpu, aggregation)].cells[series[i].event];
    cell.series.push_back(i);
    cell.kind = series[i].kind;
  }
  if (places.empty()) places[place_key({}, aggregation)];
  for (auto& [key, place] : places) {
    places_.push_back({key.second, place.cpus});
    cells_.push_back(std::move(place.cells));
  }
}

std::vector<std::string> RowMaker::metric_columns() const {
  std::vector<std::string> columns;
  for (const std::string& event : events_) {
    for (const StatMetric& metric : derive_metrics(
             event, {1, 1, 1}, false, events_, [](const std::string&) { return uint64_t{1}; }, 1)) {
      if (std::string column = column_of(metric, event); !column.empty())
        columns.push_back(std::move(column));
    }
  }
  for (const GroupMetric& formula : formulas_) columns.push_back(unit_of(formula));
  return columns;
}

StatBlock RowMaker::block(const Usage& usage, double seconds, bool is_root) const {
  StatBlock block;
  const bool by_event = aggregation_ == Aggregation::cpu;
  if (by_event) {
    for (const std::string& event : events_) {
      for (size_t place = 0; place < places_.size(); ++place) {
        add_event(event, {usage, seconds, is_root, place}, block.rows);
      }
    }
  }
  for (size_t place = 0; place < places_.size(); ++place) {
    const RowContext context{usage, seconds, is_root, place};
    if (!by_event) {
      for (const std::string& event : events_) add_event(event, context, block.rows);
    }
    add_formulas(context, block.rows);
  }
  block.times = split_wall_time(usage);
  block.timed_seconds = usage.timed_seconds;
  block.memory = usage.memory;
  block.idle = did_nothing(usage);
  return block;
}

const RowMaker::Cell* RowMaker::find_cell(const std::string& event,
                                          const RowContext& context) const {
  const auto found = cells_[context.place].find(event);
  if (found == cells_[context.place].end()) return nullptr;
  return found->second.kind != PmuKind::uncore || context.is_root ? &found->second : nullptr;
}

std::optional<Count> RowMaker::count(const std::string& event, const RowContext& context) const {
  const Cell* cell = find_cell(event, context);
  if (cell == nullptr) return std::nullopt;
  const auto& counts = context.usage.counts;
  std::optional<Count> sum;
  for (const size_t i : cell->series) {
    if (i < counts.size() && counts[i]) sum = sum.value_or(Count{}) += *counts[i];
  }
  return sum;
}

void RowMaker::add_event(const std::string& event, const RowContext& context,
                         std::vector<StatRow>& rows) const {
  const Cell* cell = find_cell(event, context);
  StatRow row{StatRow::counted, context.place, event, count(event, context).value_or(Count{}),
              is_clock_event(event)};
  if (cell == nullptr || row.count.running == 0) {
    row.kind = cell == nullptr ? StatRow::not_supported : StatRow::not_counted;
    rows.push_back(std::move(row));
    return;
  }
  const CountOf count_of = [&](const std::string& other) {
    const auto counted = count(other, context);
    return counted && counted->running > 0 ? std::optional(counted->value) : std::nullopt;
  };
  std::vector<StatMetric> metrics = derive_metrics(event, row.count, cell->kind == PmuKind::uncore,
                                                   events_, count_of, context.seconds);
  for (StatMetric& metric : metrics) metric.column = column_of(metric, event);
  if (!metrics.empty()) row.metric = metrics.front();
  rows.push_back(std::move(row));
  for (size_t i = 1; i < metrics.size(); ++i) {
    rows.push_back({.kind = StatRow::metric_only, .place = context.place, .metric = metrics[i]});
  }
}

void RowMaker::add_formulas(const RowContext& context, std::vector<StatRow>& rows) const {
  const auto sum_of = [&](const std::string& event) -> std::optional<EventSum> {
    const auto counted = count(event, context);
    if (!counted) return std::nullopt;
    return EventSum{*counted, find_cell(event, context)->kind};
  };
  for (const GroupMetric& formula : formulas_) {
    const auto value = formula_value(formula.formula, sum_of, context.seconds, context.is_root);
    if (!value) continue;
    const StatMetric metric{.value = *value, .unit = unit_of(formula), .column = unit_of(formula)};
    rows.push_back({.kind = StatRow::metric_only, .place = context.place, .metric = metric});
  }
}

}  // namespace cgmeter
