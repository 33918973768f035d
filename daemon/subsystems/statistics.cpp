#include "daemon/subsystems/statistics.h"

#include <algorithm>

#include "base/text.h"

namespace cgmeter {

namespace {

bool collects_any(const Settings& settings, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [&](const char* name) { return settings.collects(name); });
}

}  // namespace

bool wants_removals_watched(const Settings& settings) {
  return settings.cgroups.bpf && collects_any(settings, {"cpu", "memory", "diskio", "pids"});
}

bool wants_bpf_reads(const Settings& settings) {
  return settings.cgroups.bpf && settings.cgroups.bpf_reads &&
         collects_any(settings, {"cpu", "memory", "limits", "pressure", "pids", "tasks"});
}

StatisticsSubsystem::StatisticsSubsystem(Inventory& inventory) : context_(inventory.context()) {
  const Settings& settings = context_.settings;
  const bool is_real = context_.files.mounts().are_real();
  const bool bpf_has_all_final_counts = is_real && wants_removals_watched(settings) &&
                                        watch_removals_by_bpf(inventory.final_counts());
  if (!bpf_has_all_final_counts &&
      collects_any(settings, {"cpu", "percpu", "memory", "diskio", "pids"}))
    inventory.final_counts().collect_when_empty();
  if (is_real && context_.proc.real() && wants_bpf_reads(settings)) read_by_bpf();
}

std::vector<NamedCollector> StatisticsSubsystem::make_collectors() {
  std::vector<NamedCollector> collectors;
  const auto add = [&](std::string_view name, CollectorFactory make) {
    if (context_.settings.collects(name)) collectors.push_back({name, make(context_)});
  };
#define CGMETER_COLLECTOR(name, ...) add(#name, make_##name##_collector);
#include "config/collectors.h"
#undef CGMETER_COLLECTOR
  return collectors;
}

void StatisticsSubsystem::diagnose(std::vector<Finding>& findings) const {
  Subsystem::diagnose(findings);
  if (const auto names = context_.figures.read_by_bpf(); !names.empty())
    findings.push_back({Finding::ok, "cgroups", "BPF reads " + join(names, ", ")});
}

bool StatisticsSubsystem::watch_removals_by_bpf(FinalCounts& final_counts) {
  auto watch = watch_removals(context_);
  if (!watch) {
    Error error = watch.error();
    error.message.insert(0, "a cgroup that is removed at once may leave no final counts: ");
    add_finding(to_finding(Finding::note, "cgroups", error));
    return false;
  }
  add_finding({Finding::ok, "cgroups", "BPF takes their final counts at removal"});
  removals_ = std::move(*watch);
  final_counts.collect_at_removal([this](const Cgroup& cgroup) {
    std::optional<RemovedFigures> figures = removals_->take(cgroup);
    if (figures) context_.figures.set_removed(cgroup, std::move(*figures));
    return figures.has_value();
  });
  return removals_->is_complete();
}

void StatisticsSubsystem::read_by_bpf() {
  auto reader = FigureReader::load(context_.files.mounts());
  if (reader) return context_.figures.use(std::move(*reader));
  Error error = with_bpf_remedy(reader.error(), {}, context_.settings.paths);
  error.message.insert(0, "all statistics come from files, which costs more: ");
  add_finding(to_finding(Finding::note, "cgroups", error));
}

}  // namespace cgmeter
