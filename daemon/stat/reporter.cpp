#include "daemon/stat/reporter.h"

#include <algorithm>

#include "base/text.h"
#include "daemon/stat/rows.h"

namespace cgmeter {

StatReporter::StatReporter(const StatOptions& options, const StatScope& scope, PerfStatus perf,
                           const Meter& meter)
    : options_(options), scope_(scope), perf_(std::move(perf)), meter_(meter) {
  warn_of_shortfalls();
  warn_of_nesting();
}

std::string StatReporter::text(StatReport::Kind kind) const {
  const StatReport report = make_report(kind);
  if (options_.format == StatFormat::csv) {
    return format_stat_csv(report, options_.separator, options_.time_rows);
  }
  if (options_.format == StatFormat::json) return format_stat_json(report, options_.time_rows);
  return format_stat_table(report, !scope_.is_explicit());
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
  log_shortfalls(plan);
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

StatReport StatReporter::make_report(StatReport::Kind kind) const {
  const bool is_interval = kind == StatReport::interval;
  const EventCatalog& catalog = *meter_.latest().events()->catalog;
  const Aggregation aggregation = options_.settings.perf.aggregate;
  const RowMaker rows(perf_.plan, catalog.series, catalog.cpus, aggregation);
  StatReport report{kind, meter_.total_seconds(),
                    is_interval ? meter_.interval_seconds() : meter_.total_seconds(), aggregation,
                    rows.places()};
  for (const auto& [label, metered] : scope_.list(meter_)) {
    if (is_interval && !metered->in_interval) continue;
    const std::string& id = metered->identity->id;
    StatBlock block =
        rows.block(is_interval ? metered->interval : metered->total, report.seconds, id == "/");
    block.label = label;
    block.id = id;
    block.remark = remark_on(*metered);
    report.blocks.push_back(std::move(block));
  }
  return report;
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
