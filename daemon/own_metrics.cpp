#include "daemon/own_metrics.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/version.h"
#include "collectors/kernel/process_usage.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kProcessCpu{"process_cpu_seconds_total", Family::counter, Family::real,
                             "CPU time that cgmeter has used."};
constexpr Family kProcessStartTime{"process_start_time_seconds", Family::gauge, Family::real,
                                   "When cgmeter started, as a Unix time."};
constexpr Family kProcessMaxFds{"process_max_fds", Family::gauge, Family::count,
                                "The most descriptors that cgmeter may open."};
constexpr Family kProcessOpenFds{"process_open_fds", Family::gauge, Family::count,
                                 "Descriptors that cgmeter has open."};
constexpr Family kProcessResidentMemory{"process_resident_memory_bytes", Family::gauge,
                                        Family::count, "Resident memory of cgmeter."};
constexpr Family kProcessVirtualMemory{"process_virtual_memory_bytes", Family::gauge, Family::count,
                                       "Address space of cgmeter."};
constexpr Family kCollectorDuration{"cgmeter_collector_duration_seconds", Family::gauge,
                                    Family::real, "How long the collector took in this scrape."};
constexpr Family kReadings{"cgmeter_readings_total", Family::counter, Family::count,
                           "Readings taken. Scrapes that overlap share one."};
constexpr Family kConfigLastReloadSuccessful{"cgmeter_config_last_reload_successful", Family::gauge,
                                             Family::count,
                                             "0 if the latest SIGHUP met bad settings."};
constexpr Family kCgroupsTracked{"cgmeter_cgroups_tracked", Family::gauge, Family::count,
                                 "Cgroups that are followed, selected or not."};
constexpr Family kContainersUnnamed{"cgmeter_containers_unnamed", Family::gauge, Family::count,
                                    "Running containers that no runtime's state names."};
constexpr Family kKeptFiles{"cgmeter_kept_files", Family::gauge, Family::count,
                            "Statistics files that are kept open."};
constexpr Family kErrors{"cgmeter_errors_total", Family::counter, Family::count,
                         "Errors that cgmeter has met and gone on from."};

/// These values are read from the kernel for each reading, and not stored in Instruments. A value
/// that can't be read is thus absent, and doesn't repeat the previous reading's value.
void add_process_usage(Reading& reading) {
  const ProcessUsage usage = read_process_usage();
  reading.add_real(kProcessCpu, reading.machine(), usage.cpu_seconds);
  for (const auto& [family, value] :
       {std::pair<const Family*, Number>{&kProcessOpenFds, usage.open_descriptors},
        {&kProcessResidentMemory, usage.resident_bytes},
        {&kProcessVirtualMemory, usage.virtual_bytes}}) {
    if (value) reading.add(*family, reading.machine(), *value);
  }
}

/// Counts the containers that no runtime has named. Skips those for which no runtime on the host
/// could have a name: containers nested in another container, and the empty cgroups that runtimes
/// leave behind.
size_t count_unnamed_containers(const Reading& reading, const CollectorContext& context) {
  const auto is_nested = [](const Cgroup& cgroup) {
    const Cgroup* above = cgroup.parent;
    while (above != nullptr && !above->workload.encloses()) above = above->parent;
    return above != nullptr;
  };
  size_t unnamed = 0;
  for (const Subject& subject : reading.subjects()) {
    const Identity& identity = *subject.identity;
    if (subject.gone || identity.kind != SubjectKind::container || !identity.runtime.empty())
      continue;
    const Cgroup* cgroup = context.tree.find(identity.id);
    if (cgroup == nullptr || is_nested(*cgroup)) continue;
    const auto tasks = context.files.once(*cgroup, Controller::pids, "pids.current");
    if (!tasks || trim(*tasks) != "0") ++unnamed;
  }
  return unnamed;
}

}  // namespace

OwnMetrics::OwnMetrics(Instruments& instruments, size_t descriptor_limit)
    : instruments_(instruments) {
  instruments_.set(kBuildInfo, 1, {{"version", version()}});
  instruments_.set(kProcessStartTime,
                   std::chrono::duration<double>(started_.time_since_epoch()).count());
  instruments_.set(kProcessMaxFds, descriptor_limit);
  note_reload(true);
}

void OwnMetrics::count_errors(Fault reason, uint64_t times) {
  instruments_.increment(kErrors, times, {{"reason", fault_name(reason)}});
}

std::map<std::string, uint64_t> OwnMetrics::errors() const {
  return instruments_.counts(kErrors);
}

void OwnMetrics::note_reload(bool succeeded) {
  instruments_.set(kConfigLastReloadSuccessful, succeeded);
}

void OwnMetrics::add_to(Reading& reading, const CollectorContext& context) {
  HostFacts& host = reading.edit_host();
  host.daemon_start = started_;
  host.page_bytes = static_cast<uint64_t>(::getpagesize());
  host.memory_is_v2 = context.files.mounts().is_v2(Controller::memory);
  host.cpu_is_v2 = context.files.mounts().is_v2(Controller::cpu);
  host.io_is_v2 = context.files.mounts().is_v2(Controller::blkio);
  if (boot_id_.empty()) {
    const auto text =
        read_file(join_path(context.settings.paths.procfs, "sys/kernel/random/boot_id"));
    if (text) boot_id_ = trim(*text);
  }
  const auto version_of = [](bool is_v2) { return is_v2 ? "v2" : "v1"; };
  reading.add(kHostInfo, reading.machine(), 1,
              {{"boot_id", boot_id_},
               {"cpu_cgroup", version_of(host.cpu_is_v2)},
               {"io_cgroup", version_of(host.io_is_v2)},
               {"memory_cgroup", version_of(host.memory_is_v2)},
               {"page_bytes", std::to_string(host.page_bytes)}});
  instruments_.increment(kReadings);
  instruments_.set(kCgroupsTracked, context.tree.tracked());
  instruments_.set(kCgroupsSkipped, context.tree.skipped(), {{"reason", "limit"}});
  instruments_.set(kContainersUnnamed, count_unnamed_containers(reading, context));
  instruments_.set(kKeptFiles, context.files.kept_files());
  instruments_.add_to(reading);
  add_process_usage(reading);
}

void add_collector_runs(std::span<const CollectorRun> runs, Reading& reading) {
  for (const auto& [name, succeeded, took] : runs) {
    const LabelSet labels{{"collector", name}};
    reading.add(kCollectorSuccess, reading.machine(), succeeded ? 1 : 0, labels);
    reading.add_real(kCollectorDuration, reading.machine(), took.count(), labels);
  }
  const bool any_failed = !std::ranges::all_of(runs, &CollectorRun::succeeded);
  reading.edit_host().collector_failed = any_failed;
  for (auto& [family, samples] : reading.edit_families()) {
    if (family == &kScrapeError) samples.front().bits = any_failed ? 1 : 0;
  }
}

}  // namespace cgmeter
