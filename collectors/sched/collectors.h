#pragma once

#include "collectors/sched/program.h"
#include "collectors/stats/figures/fetcher.h"

namespace cgmeter {

/// Whether one of the three collectors below is on.
inline bool needs_sched_program(const Settings& settings) {
  return settings.collects("contention") || settings.collects("peaks") ||
         settings.collects("latency");
}

/// What the collectors depend on. Every referenced object must outlive the collectors.
struct SchedContext {
  const CollectorContext& host;
  WorkloadIds& ids;
  SchedProgram& program;
  Fetcher& figures;
};

std::unique_ptr<Collector> make_contention_collector(const SchedContext& context);
/// Must run after the memory collector.
std::unique_ptr<Collector> make_peaks_collector(const SchedContext& context);
std::unique_ptr<Collector> make_latency_collector(const SchedContext& context);

/// A collector that exports values from each workload's sched_account.
class AccountCollector : public Collector {
 public:
  explicit AccountCollector(const SchedContext& context) : context_(context) {}

  void collect(const Scrape& scrape) override {
    context_.ids.prepare(scrape);
    for (const CgroupSamples& samples : scrape.cgroups) {
      const WorkloadId id = context_.ids.id_of(samples.cgroup);
      if (id != 0 && scrape.reading.subjects()[samples.subject].is_workload)
        add(samples, id, &scrape);
    }
  }
  void collect_last(const CgroupSamples& samples) override {
    if (const WorkloadId id = context_.ids.id_of(samples.cgroup)) add(samples, id, nullptr);
  }
  bool holds_last_counts() const override { return true; }

 protected:
  /// `scrape` is null for a removed cgroup, which has no gauges.
  virtual void add(const CgroupSamples& samples, WorkloadId id, const Scrape* scrape) = 0;
  const SchedContext& context() const { return context_; }
  const SchedSettings& settings() const { return context_.host.settings.sched; }

 private:
  SchedContext context_;
};

}  // namespace cgmeter
