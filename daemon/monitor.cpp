#include "daemon/monitor.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "collectors/bpf/kernel_btf.h"
#include "config/load.h"

namespace cgmeter {
namespace {

Settings fitted(Settings settings, const MemoryBudget& memory) {
  memory.fit(settings);
  return settings;
}

}  // namespace

Monitor::Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
                 PerfKernel* kernel)
    : settings_(fitted(std::move(settings), memory_)),
      own_metrics_(instruments_, limits.process),
      faults_([this](Fault reason, uint64_t times) { own_metrics_.count_errors(reason, times); }),
      descriptors_(limits.pool),
      inventory_(settings_, loop, descriptors_, faults_) {
  const KernelBtf for_all_programs;
  subsystems_ = make_subsystems(inventory_, settings_, instruments_, kernel);
  for (const auto& subsystem : subsystems_) {
    for (NamedCollector& named : subsystem->make_collectors()) {
      inventory_.context().observers.add(*named.collector);
      inventory_.final_counts().add_collector(*named.collector);
      collectors_.push_back(std::move(named));
    }
  }
}

size_t Monitor::start() {
  inventory_.start();
  for (const auto& subsystem : subsystems_) subsystem->finish_starting();
  return inventory_.context().tree.tracked();
}

void Monitor::keep_events() {
  inventory_.context().observers.add(event_log_);
}

void Monitor::find_events() {
  inventory_.catch_up();
  for (const NamedCollector& named : collectors_)
    faults_.run(named.name, [&] { named.collector->find_events(); });
}

bool Monitor::has_pending_events() const {
  return std::ranges::any_of(collectors_, [](const NamedCollector& named) {
    return named.collector->has_pending_events();
  });
}

std::vector<CgroupEvent> Monitor::events() {
  find_events();
  return event_log_.list(Selector(settings_.selection));
}

std::shared_ptr<Reading> Monitor::read(const ReadingRequest& request) {
  const CollectorContext& context = inventory_.context();
  const std::vector<const Cgroup*> cgroups = inventory_.begin_reading();
  auto reading = std::make_shared<Reading>(inventory_.subjects_of(cgroups), request.purpose);
  std::vector<CgroupSamples> living;
  std::vector<CgroupSamples> removed;
  for (SubjectIndex i = 0; i < cgroups.size(); ++i)
    (cgroups[i]->removed ? removed : living).push_back({*cgroups[i], *reading, i});
  collect({++readings_, *reading, {context, living}}, removed, request.without);
  context.continuity.apply(*reading, cgroups);
  inventory_.end_reading();

  for (const auto& subsystem : subsystems_) subsystem->describe(*reading);
  own_metrics_.add_to(*reading, context);
  reading->finish();
  return reading;
}

void Monitor::collect(const Scrape& scrape, std::span<const CgroupSamples> removed,
                      const CollectorSet& without) {
  std::vector<CollectorRun> runs;
  for (const NamedCollector& named : collectors_) {
    if (without.contains(named.name)) continue;
    const auto began = Clock::now();
    const auto error = faults_.run(named.name, [&] {
      named.collector->collect(scrape);
      for (const CgroupSamples& samples : removed)
        inventory_.final_counts().add_samples(*named.collector, samples);
    });
    runs.push_back({named.name, !error, Clock::now() - began});
  }
  add_collector_runs(runs, scrape.reading);
}

std::vector<Finding> Monitor::diagnose() const {
  std::vector<Finding> all = check_host(inventory_, [this](std::vector<Finding>& findings) {
    for (const auto& subsystem : subsystems_) subsystem->diagnose(findings);
  });
  check_errors(own_metrics_.errors(), all);
  return all;
}

void Monitor::log_findings() {
  finding_log_.write(diagnose());
}

void Monitor::log_setup() const {
  const Mounts& mounts = inventory_.context().files.mounts();
  log::info("cgmeter {} on cgroup {} at {}", version(), mounts.layout(), mounts.place());
  for (const auto& subsystem : subsystems_) subsystem->log_setup();
}

std::vector<std::shared_ptr<const Identity>> Monitor::cgroups() const {
  std::vector<std::shared_ptr<const Identity>> all;
  for_each_cgroup(inventory_.context().tree.root(),
                  [&](const Cgroup& cgroup) { all.push_back(cgroup.identity); });
  return all;
}

std::vector<WorkloadTasks::Process> Monitor::processes_of(const std::set<std::string>& ids) {
  return tasks().processes(
      [&](const Identity& workload) { return ids.contains(to_valid_utf8(workload.id)); });
}

WorkloadTasks& Monitor::tasks() {
  return tasks_ ? *tasks_ : tasks_.emplace(inventory_.context(), inventory_.workloads());
}

void Monitor::post_fault(Fault reason, const Error& error) {
  post([this, reason, error] { faults_.count(reason, error); });
}

bool Monitor::reload(const std::function<Settings()>& load) {
  try {
    apply(fitted(load(), memory_));
  } catch (const std::runtime_error& bad) {
    own_metrics_.note_reload(false);
    log::error("keeping the old settings: {}", bad.what());
    return false;
  }
  own_metrics_.note_reload(true);
  log::info("reloaded the settings");
  return true;
}

void Monitor::apply(const Settings& fresh) {
  std::vector<std::function<void()>> commits;
  commits.reserve(subsystems_.size());
  for (const auto& subsystem : subsystems_) commits.push_back(subsystem->prepare_reload(fresh));

  // Nothing after this point rejects the reload.
  if (const auto ignored = changes_that_need_restart(settings_, fresh); !ignored.empty()) {
    log::warn("not reloading {}: such changes need a restart", join(ignored, ", "));
  }
  log::configure(fresh.log_level, fresh.log_format);
  for (const auto& commit : commits) commit();
  settings_.selection = fresh.selection;
  inventory_.select(settings_.selection);
  log_findings();
}

}  // namespace cgmeter
