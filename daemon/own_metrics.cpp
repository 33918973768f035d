#include "daemon/own_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "base/version.h"
#include "collectors/kernel/process_usage.h"

namespace cgmeter {
namespace {

class OwnRegistry {
 public:
  using Labels = std::map<std::string, std::string>;

  template <typename Number>
  void gauge(const std::string& name, const std::string& help, Number value,
             const Labels& labels = {}) {
    auto& family = prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
    family.Add(labels).Set(static_cast<double>(value));
  }

  template <typename Number>
  void counter(const std::string& name, const std::string& help, Number value,
               const Labels& labels = {}) {
    auto& family = prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
    family.Add(labels).Increment(static_cast<double>(value));
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(registry_.Collect()); }

 private:
  prometheus::Registry registry_;
};

void add_process(const OwnStatus& status, OwnRegistry& out) {
  const ProcessUsage usage = read_process_usage();
  out.counter("process_cpu_seconds_total", "CPU time that cgmeter has used.", usage.cpu_seconds);
  out.gauge("process_start_time_seconds", "When cgmeter started, as a Unix time.",
            std::chrono::duration<double>(status.started.time_since_epoch()).count());
  out.gauge("process_max_fds", "The most descriptors that cgmeter may open.",
            status.descriptor_limit);
  if (usage.open_descriptors) {
    out.gauge("process_open_fds", "Descriptors that cgmeter has open.", *usage.open_descriptors);
  }
  if (usage.resident_bytes) {
    out.gauge("process_resident_memory_bytes", "Resident memory of cgmeter.",
              *usage.resident_bytes);
  }
  if (usage.virtual_bytes) {
    out.gauge("process_virtual_memory_bytes", "Address space of cgmeter.", *usage.virtual_bytes);
  }
}

void add_collectors(const OwnStatus& status, OwnRegistry& out) {
  for (const OwnStatus::CollectorRun& run : status.collectors) {
    const OwnRegistry::Labels labels{{"collector", std::string(run.name)}};
    out.gauge("cgmeter_collector_success", "1 if the collector met no error in this scrape.",
              run.succeeded, labels);
    out.gauge("cgmeter_collector_duration_seconds", "How long the collector took in this scrape.",
              run.took.count(), labels);
  }
  // The kubelet has this family too, so it must be possible to turn it off.
  if (std::ranges::count(status.collectors, "lifecycle", &OwnStatus::CollectorRun::name) == 0) {
    return;
  }
  out.gauge("container_scrape_error", "1 if any collector met an error in this scrape.",
            std::any_of(status.collectors.begin(), status.collectors.end(),
                        [](const auto& run) { return !run.succeeded; }));
}

}  // namespace

std::string format_own_metrics(const OwnStatus& status, const Faults& faults) {
  OwnRegistry out;
  out.gauge("cgmeter_build_info", "Always 1, with cgmeter's version.", 1,
            {{"version", std::string(version())}});
  out.counter("cgmeter_readings_total", "Readings taken. Scrapes that overlap share one.",
              status.readings);
  out.gauge("cgmeter_config_last_reload_successful", "0 if the latest SIGHUP met bad settings.",
            status.last_reload_succeeded);
  out.gauge("cgmeter_cgroups_tracked", "Cgroups that are followed, selected or not.",
            status.cgroups_tracked);
  const std::string skipped = "Cgroups left out: wholly for a limit, or of perf for descriptors.";
  out.gauge("cgmeter_cgroups_skipped", skipped, status.cgroups_over_limit, {{"reason", "limit"}});
  out.gauge("cgmeter_cgroups_skipped", skipped, status.perf.cgroups_waiting,
            {{"reason", "descriptors"}});
  out.gauge("cgmeter_kept_files", "Statistics files that are kept open.", status.kept_files);
  out.gauge("cgmeter_perf_backend_info", "Always 1, with the perf backend in use.", 1,
            {{"backend", std::string(backend_name(status.perf.kind))}});
  out.gauge("cgmeter_perf_descriptors", "Perf events that the backend holds open.",
            status.perf.descriptors);
  if (status.perf.kind == Backend::bpf) {
    out.gauge("cgmeter_perf_bpf_entries", "Entries that the latest read took out of the BPF map.",
              status.perf.bpf_entries);
  }
  for (const auto& [reason, count] : faults.by_reason()) {
    out.counter("cgmeter_errors_total", "Errors that cgmeter has met and gone on from.", count,
                {{"reason", std::string(fault_name(reason))}});
  }
  add_collectors(status, out);
  add_process(status, out);
  return out.text();
}

}  // namespace cgmeter
