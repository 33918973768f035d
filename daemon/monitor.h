#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "collectors/perf/perf_collector.h"
#include "collectors/sched/workload_accounts.h"
#include "collectors/stats/registry.h"
#include "collectors/tree/continuity.h"
#include "collectors/tree/event_log.h"
#include "collectors/tree/inventory.h"
#include "daemon/findings.h"
#include "daemon/memory_budget.h"
#include "daemon/own_metrics.h"

namespace cgmeter {

/// Runs the collectors on the cgroup inventory, and provides readings to the daemon and the
/// commands. Use it on the thread that runs `loop`; its results may be passed to any thread.
class Monitor {
 public:
  /// `kernel`, if set, replaces the perf system calls. Throws Failure.
  Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
          PerfKernel* kernel = nullptr);

  /// Selects by name: once a cgroup's names are known, it is deselected unless `wanted` accepts it.
  void narrow(std::function<bool(const Identity&)> wanted) { inventory_.narrow(std::move(wanted)); }
  /// For a single reader that tracks cgroups by instance, not by labels. Readings then include
  /// containers that have no name yet, and every removed cgroup at least once, so ids may repeat.
  void report_every_instance() { inventory_.report_every_instance(); }
  /// For a daemon: see Storms. Readings must then be taken in posted callbacks.
  void mute_storms() { inventory_.context().tree.mute_storms(); }
  /// Keeps an EventLog. Call it before start().
  void keep_events();
  /// Those of the cgroups that the filters select now.
  std::vector<CgroupEvent> events();
  /// Finds the cgroups and opens their counters. Returns how many cgroups it tracks.
  size_t start();
  /// Takes a new reading from every collector but those in `without`.
  std::shared_ptr<Reading> read(const CollectorSet& without = {});
  /// Applies new events and filters. If loading or applying fails, logs why, keeps the old ones and
  /// returns false.
  bool reload(const std::function<Settings()>& load);

  /// Logs the version, the cgroup layout, the backend and what won't be counted.
  void log_setup() const;
  /// Warns if the filters, or an entry of perf.extra, choose nothing. Call it after start().
  void log_empty_selection() const;
  /// What works on this host and what doesn't. It opens no event and takes no reading.
  std::vector<Finding> diagnose() const;
  /// Why contention, peaks and latency are absent though one of them is on.
  const std::optional<Error>& scheduler_failure() const { return scheduler_failure_; }
  /// Every tracked cgroup, selected or not.
  std::vector<std::shared_ptr<const Identity>> cgroups() const;
  const MemoryShares& memory() const { return settings_.memory; }
  /// Nothing if the perf collector is off.
  std::optional<PerfStatus> perf_status() const;
  /// See PerfCollector::try_bpf(). The perf collector must be on.
  std::optional<Error> try_bpf() const { return perf_->try_bpf(); }

  /// post() and post_fault() are thread-safe.
  void post(EventLoop::Callback work) { inventory_.context().loop.post(std::move(work)); }
  void post_fault(Fault reason, const Error& error);

 private:
  /// False for plain directories, which tests use.
  bool has_real_cgroups() const;
  void watch_removals_by_bpf();
  void read_by_bpf();
  void follow_scheduler();
  /// Returns the collectors whose samples the reading lacks.
  std::vector<const Collector*> collect(const Scrape& scrape, const CollectorSet& without);
  void apply(Settings fresh);

  MemoryBudget memory_ = MemoryBudget::of_this_process();
  Settings settings_;
  Faults faults_;
  DescriptorPool descriptors_;
  Inventory inventory_;
  FinalCounts final_counts_{inventory_.context()};
  std::vector<Finding> bpf_findings_;  // for each program that was tried, apart from perf's
  Continuity continuity_{inventory_.context().tree, final_counts_, settings_.memory.carried_totals};
  StatsContext stats_context_{inventory_.context()};
  EventLog event_log_{settings_.memory.event_log};
  std::optional<WorkloadAccounts> accounts_;
  std::vector<NamedCollector> collectors_;
  PerfCollector* perf_ = nullptr;  // one of collectors_
  std::optional<Error> scheduler_failure_;
  OwnStatus status_;
};

}  // namespace cgmeter
