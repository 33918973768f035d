#include "daemon/subsystems/scheduler.h"

#include "base/text.h"

namespace cgmeter {

SchedulerSubsystem::SchedulerSubsystem(Inventory& inventory, Fetcher& figures)
    : context_(inventory.context()),
      figures_(figures),
      workload_ids_(context_, inventory.workloads()) {
  const Settings& settings = context_.settings;
  if (!needs_sched_program(settings)) return;
  auto program = load_on_real_cgroups<SchedProgram>(context_, workload_ids_);
  why_no_waits_ = program ? why_waits_are_untimed(settings.paths) : program.error();
  if (why_no_waits_) add_blind_spot("Can't see the causes of waits for a CPU here", *why_no_waits_);
  if (program) program_ = std::move(*program);
}

std::vector<NamedCollector> SchedulerSubsystem::make_collectors() {
  const Settings& settings = context_.settings;
  std::vector<NamedCollector> collectors;
  std::vector<std::string> followed;
  std::vector<std::string> missing;
  for (const auto& [name, make, needs_waits] :
       {std::tuple{"contention", &make_contention_collector, true},
        {"peaks", &make_peaks_collector, false},
        {"latency", &make_latency_collector, true}}) {
    if (!settings.collects(name)) continue;
    const bool works = program_ && !(needs_waits && why_no_waits_);
    (works ? followed : missing).emplace_back(name);
    if (works) collectors.push_back({name, make({context_, workload_ids_, *program_, figures_})});
  }
  if (!followed.empty())
    add_finding({Finding::ok, "scheduler", "BPF follows it for " + join(followed, ", ")});
  if (!why_no_waits_ || missing.empty()) return collectors;
  Error error = *why_no_waits_;
  error.message.insert(0, fmt::format("no series of {}: ", join(missing, ", ")));
  Finding::Level level = context_.files.mounts().are_real() ? Finding::warning : Finding::note;
  if (settings.collects("latency") || settings.sched.load_average) level = Finding::failure;
  add_finding(to_finding(level, "scheduler", error));
  return collectors;
}

}  // namespace cgmeter
