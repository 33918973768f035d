#include "daemon/stat/reporter.h"

#include <algorithm>

#include "base/text.h"
#include "daemon/stat/rows.h"

namespace cgmeter {

StatReporter::StatReporter(const StatOptions& options, const StatScope& scope, Monitor& monitor,
                           const Meter& meter)
    : options_(options), scope_(scope), monitor_(monitor), meter_(meter) {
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
  PerfPlan plan = monitor_.perf()->plan();
  for (const PerfPlan::Shortfall& shortfall : plan.shortfalls) {
    if (shortfall.kind == PerfPlan::Shortfall::not_permitted && plan.groups.empty()) {
      throw Failure(shortfall.why);
    }
  }
  // The rows say enough about default events on a host without a PMU.
  std::erase_if(plan.shortfalls, [&](const auto& shortfall) {
    return shortfall.by_default && shortfall.kind == PerfPlan::Shortfall::no_pmu;
  });
  log_shortfalls(plan);
}

void StatReporter::warn_of_nesting() const {
  const PerfCollector& perf = *monitor_.perf();
  if (perf.status().kind != Backend::cgroup || perf.layout().sites(Pmu::core).empty()) return;
  for (const StatScope::Shown& shown : scope_.list(meter_)) {
    const Cgroup* cgroup = monitor_.tree().find(shown.metered->names->id);
    for (const Cgroup* above = cgroup != nullptr ? cgroup->parent : nullptr;
         above != nullptr && !above->is_root(); above = above->parent) {
      if (!above->selected || !scope_.covers(meter_.cgroups().at(above->id))) continue;
      log::warn(
          "nested cgroups share one set of hardware events: levels above it show sums, which are "
          "lower bounds, and levels below it nothing. --perf.backend=bpf is exact at every level");
      return;
    }
  }
}

StatReport StatReporter::make_report(StatReport::Kind kind) const {
  const bool is_interval = kind == StatReport::interval;
  const PerfCollector& perf = *monitor_.perf();
  const Aggregation aggregation = options_.settings.perf.aggregate;
  const RowMaker rows(perf.plan(), perf.layout().series(), perf.topology().cpus, aggregation);
  StatReport report{kind, meter_.total_seconds(),
                    is_interval ? meter_.interval_seconds() : meter_.total_seconds(), aggregation,
                    rows.places()};
  for (const auto& [label, metered] : scope_.list(meter_)) {
    if (is_interval && !meter_.in_interval(*metered)) continue;
    const std::string& id = metered->names->id;
    StatBlock block =
        rows.block(is_interval ? metered->interval : metered->total, report.seconds, id == "/");
    block.label = label;
    block.id = id;
    block.remark = remark_on(*metered);
    report.blocks.push_back(std::move(block));
  }
  return report;
}

std::string StatReporter::remark_on(const Metered& metered) const {
  if (!options_.selects && !options_.command.empty()) return join(options_.command, " ");
  if (metered.gone) return "removed meanwhile";
  const Cgroup* cgroup = monitor_.tree().find(metered.names->id);
  if (cgroup != nullptr && !monitor_.context().files.has(*cgroup, Controller::perf_event)) {
    return "no events: it is not in the perf_event hierarchy";
  }
  return "";
}

}  // namespace cgmeter
