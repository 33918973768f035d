#include "daemon/stat/reporter.h"

#include <algorithm>

#include "base/text.h"
#include "config/event_list.h"

namespace cgmeter {
namespace {

void keep_only_metrics(StatReport& report) {
  for (StatBlock& block : report.blocks) {
    std::erase_if(block.rows,
                  [](const StatRow& row) { return !row.metric || row.metric->column.empty(); });
    for (StatRow& row : block.rows)
      row = {.kind = StatRow::metric_only, .place = row.place, .metric = row.metric};
    block.times.clear();
    block.memory.reset();
  }
}

}  // namespace

StatReporter::StatReporter(const StatOptions& options, const StatScope& scope, PerfStatus perf,
                           const Meter& meter)
    : options_(options), scope_(scope), perf_(std::move(perf)), meter_(meter) {
  warn_of_shortfalls();
  warn_of_nesting();
  if (options.metric_only && row_maker().metric_columns().empty())
    throw BadInput("--metric-only: these events have no ratio", "add a group with -M");
}

void StatReporter::add_run() {
  repeats_.add(meter_, make_report(StatReport::whole, false));
  if (options_.run_table) run_seconds_.push_back(meter_.total_seconds());
}

std::string StatReporter::text(StatReport::Kind kind) {
  StatReport report = make_report(kind, runs() > 0);
  if (runs() > 0) repeats_.add_spreads(report);
  report.run_seconds = run_seconds_;
  if (options_.format == StatFormat::table) {
    if (options_.metric_only) keep_only_metrics(report);
    return format_stat_table(report, !scope_.is_explicit(), options_.big_numbers);
  }
  const bool is_json = options_.format == StatFormat::json;
  if (!options_.metric_only) {
    return is_json ? format_stat_json(report, options_.time_rows)
                   : format_stat_csv(report, options_.separator, options_.time_rows);
  }
  const std::vector<std::string> columns = row_maker().metric_columns();
  if (is_json) return format_metric_json(report, columns);
  const std::string header = std::exchange(has_header_, true)
                                 ? ""
                                 : format_metric_header(report, columns, options_.separator);
  return header + format_metric_csv(report, columns, options_.separator);
}

void StatReporter::warn_of_shortfalls() const {
  PerfPlan plan = perf_.plan;
  for (const PerfPlan::Shortfall& shortfall : plan.shortfalls) {
    if (shortfall.kind == PerfPlan::Shortfall::not_permitted && plan.groups.empty()) {
      throw Failure(shortfall.why);
    }
  }
  // No warning for default events on a host without a PMU: their rows say <not supported>.
  std::erase_if(plan.shortfalls, [&](const auto& shortfall) {
    return shortfall.by_default && shortfall.kind == PerfPlan::Shortfall::no_pmu;
  });
  for (const Error& error : group_by_cause(plan.shortfalls))
    log::write(log::Level::warn, error.text());
}

void StatReporter::warn_of_nesting() const {
  if (!perf_.backend.core_events_per_cgroup) return;
  const std::vector<Subject>& subjects = meter_.latest().subjects();
  const auto is_shown = [&](const Subject& subject) {
    return !subject.gone && subject.identity->kind != SubjectKind::root &&
           scope_.covers(*subject.identity);
  };
  for (const Subject& subject : subjects) {
    for (auto ancestor = subject.parent; ancestor && is_shown(subject);
         ancestor = subjects[*ancestor].parent) {
      if (!is_shown(subjects[*ancestor])) continue;
      log::warn(
          "nested cgroups share one set of hardware events: levels above it show sums, which are "
          "lower bounds, and levels below it nothing. --perf.backend=bpf is exact at every level");
      return;
    }
  }
}

RowMaker StatReporter::row_maker() const {
  const EventCatalog& catalog = *meter_.latest().events()->catalog;
  return {perf_.plan, catalog.series, catalog.cpus, options_.settings.perf.aggregate};
}

StatReport StatReporter::make_report(StatReport::Kind kind, bool of_means) const {
  const bool is_interval = kind == StatReport::interval;
  const RowMaker rows = row_maker();
  StatReport report{kind, meter_.total_seconds(),
                    is_interval ? meter_.interval_seconds() : meter_.total_seconds(),
                    options_.settings.perf.aggregate, rows.places()};
  if (of_means) report.seconds = repeats_.mean_seconds();
  if (!options_.tool_events.empty() && !options_.metric_only &&
      report.aggregation != Aggregation::total)
    report.places.push_back({"all", meter_.latest().events()->catalog->cpus.size()});
  for (const auto& [label, metered] : scope_.list(meter_)) {
    if (is_interval && !metered->in_interval) continue;
    const std::string& id = metered->identity->id;
    Usage usage = is_interval ? metered->interval : metered->total;
    if (of_means) usage = repeats_.mean(id);
    if (!usage.memory && !is_interval && command_rss_)
      usage.memory = {*command_rss_, MemoryPeak::largest_process};
    StatBlock block = rows.block(usage, report.seconds, id == "/");
    add_tool_rows(usage, report.seconds, report.places.size() - 1, block);
    block.label = label;
    block.id = id;
    block.remark = remark_on(*metered);
    report.blocks.push_back(std::move(block));
  }
  return report;
}

void StatReporter::add_tool_rows(const Usage& usage, double seconds, size_t place,
                                 StatBlock& block) const {
  const auto wall = static_cast<uint64_t>(seconds * 1e9);
  // In the order of kToolEvents.
  const std::array<std::optional<uint64_t>, kToolEvents.size()> values{
      wall, usage.times.user, usage.times.system,
      usage.memory ? std::optional(usage.memory->bytes) : std::nullopt};
  for (const ToolEvent& event : options_.tool_events) {
    const auto& value = values.at(
        static_cast<size_t>(std::ranges::find(kToolEvents, event.name) - kToolEvents.begin()));
    const bool is_time = event.name.ends_with("_time");
    StatRow row{.kind = StatRow::not_counted,
                .place = place,
                .event = event.name,
                .tool_unit = is_time ? "ns" : "B"};
    if (value) {
      row.kind = StatRow::counted;
      row.count = {*value, is_time ? *value : wall, is_time ? *value : wall};  // as in perf
    }
    const auto follows = [&](const StatRow& other) {
      return !event.before.empty() && other.place == place &&
             spelling_key(other.event) == spelling_key(event.before);
    };
    block.rows.insert(std::ranges::find_if(block.rows, follows), std::move(row));
  }
}

std::string StatReporter::remark_on(const MeteredCgroup& metered) const {
  if (!options_.selects && !options_.command.empty()) return join(options_.command, " ");
  if (metered.removed) return "removed meanwhile";
  if (!meter_.latest().events()->row(metered.identity->instance).in_perf_hierarchy) {
    return "no events: it is not in the perf_event hierarchy";
  }
  return "";
}

}  // namespace cgmeter
