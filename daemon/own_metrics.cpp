#include "daemon/own_metrics.h"

#include <algorithm>

#include "base/version.h"
#include "collectors/kernel/process_usage.h"
#include "metrics/machine_metrics.h"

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
constexpr Family kCollectorSuccess{"cgmeter_collector_success", Family::gauge, Family::count,
                                   "1 if the collector met no error in this scrape."};
constexpr Family kCollectorDuration{"cgmeter_collector_duration_seconds", Family::gauge,
                                    Family::real, "How long the collector took in this scrape."};
constexpr Family kScrapeError{"container_scrape_error", Family::gauge, Family::count,
                              "1 if any collector met an error in this scrape."};
constexpr Family kBuildInfo{"cgmeter_build_info", Family::gauge, Family::count,
                            "Always 1, with cgmeter's version."};
constexpr Family kReadings{"cgmeter_readings_total", Family::counter, Family::count,
                           "Readings taken. Scrapes that overlap share one."};
constexpr Family kConfigLastReloadSuccessful{"cgmeter_config_last_reload_successful", Family::gauge,
                                             Family::count,
                                             "0 if the latest SIGHUP met bad settings."};
constexpr Family kCgroupsTracked{"cgmeter_cgroups_tracked", Family::gauge, Family::count,
                                 "Cgroups that are followed, selected or not."};
constexpr Family kCgroupsSkipped{
    "cgmeter_cgroups_skipped", Family::gauge, Family::count,
    "Cgroups left out: wholly for a limit, or of perf for descriptors."};
constexpr Family kKeptFiles{"cgmeter_kept_files", Family::gauge, Family::count,
                            "Statistics files that are kept open."};
constexpr Family kPerfBackendInfo{"cgmeter_perf_backend_info", Family::gauge, Family::count,
                                  "Always 1, with the perf backend in use."};
constexpr Family kPerfDescriptors{"cgmeter_perf_descriptors", Family::gauge, Family::count,
                                  "Perf events that the backend holds open."};
constexpr Family kPerfBpfEntries{"cgmeter_perf_bpf_entries", Family::gauge, Family::count,
                                 "Entries that the latest read took out of the BPF map."};
constexpr Family kErrors{"cgmeter_errors_total", Family::counter, Family::count,
                         "Errors that cgmeter has met and gone on from."};

void add_process(const OwnStatus& status, MachineMetrics& out) {
  const ProcessUsage usage = read_process_usage();
  out.add(kProcessCpu, usage.cpu_seconds);
  out.add(kProcessStartTime,
          std::chrono::duration<double>(status.started.time_since_epoch()).count());
  out.add(kProcessMaxFds, status.descriptor_limit);
  if (usage.open_descriptors) out.add(kProcessOpenFds, *usage.open_descriptors);
  if (usage.resident_bytes) out.add(kProcessResidentMemory, *usage.resident_bytes);
  if (usage.virtual_bytes) out.add(kProcessVirtualMemory, *usage.virtual_bytes);
}

void add_collectors(const OwnStatus& status, MachineMetrics& out) {
  using Run = OwnStatus::CollectorRun;
  for (const Run& run : status.collectors) {
    const LabelSet labels{{"collector", run.name}};
    out.add(kCollectorSuccess, run.succeeded, labels);
    out.add(kCollectorDuration, run.took.count(), labels);
  }
  // The kubelet has this family too, so it must be possible to turn it off.
  if (std::ranges::count(status.collectors, "lifecycle", &Run::name) == 0) return;
  out.add(kScrapeError, !std::ranges::all_of(status.collectors, &Run::succeeded));
}

}  // namespace

void add_own_metrics(const OwnStatus& status, const CollectorContext& context, Reading& reading) {
  MachineMetrics out;
  out.add(kBuildInfo, 1, {{"version", version()}});
  out.add(kReadings, status.readings);
  out.add(kConfigLastReloadSuccessful, status.last_reload_succeeded);
  out.add(kCgroupsTracked, context.tree.tracked());
  out.add(kCgroupsSkipped, context.tree.skipped(), {{"reason", "limit"}});
  out.add(kCgroupsSkipped, status.perf.cgroups_waiting, {{"reason", "descriptors"}});
  out.add(kKeptFiles, context.files.kept_files());
  out.add(kPerfBackendInfo, 1, {{"backend", backend_name(status.perf.kind)}});
  out.add(kPerfDescriptors, status.perf.descriptors);
  if (status.perf.uses_bpf()) out.add(kPerfBpfEntries, status.perf.bpf_entries);
  for (const auto& [reason, count] : context.faults.by_reason()) {
    out.add(kErrors, count, {{"reason", fault_name(reason)}});
  }
  add_collectors(status, out);
  add_process(status, out);
  add_machine_samples(out.collect(), reading);
}

}  // namespace cgmeter
