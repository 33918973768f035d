#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "collectors/perf/perf_collector.h"
#include "collectors/stats/registry.h"
#include "collectors/tree/inventory.h"
#include "daemon/findings.h"
#include "daemon/own_metrics.h"

namespace cgmeter {

/// Joins the inventory of cgroups and the collectors, and hands out readings to the daemon and the
/// commands. It belongs to the thread that runs `loop`; all that it returns may go to any thread.
class Monitor {
 public:
  /// `kernel` stands in for the perf system calls. Throws Failure.
  Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
          PerfKernel* kernel = nullptr);

  /// For a selection by name: once a cgroup has its names, it is deselected unless it is `wanted`.
  void narrow(std::function<bool(const Identity&)> wanted) { inventory_.narrow(std::move(wanted)); }
  /// For a sole reader that follows cgroups by instance, not by labels. Readings then include
  /// containers that have no name yet, and every removed cgroup at least once, so ids may repeat.
  void report_every_instance() { inventory_.report_every_instance(); }
  /// Finds the cgroups and opens their counters. Returns how many cgroups it tracks.
  size_t start();
  /// Reads everything afresh.
  std::shared_ptr<const Reading> read();
  /// Applies new events and filters. If `load` throws or they are bad, it logs why and keeps the
  /// old.
  void reload(const std::function<Settings()>& load);

  /// Logs the version, the cgroup layout, the backend and what won't be counted.
  void log_setup() const;
  /// What works on this host and what doesn't. It opens no event and takes no reading.
  std::vector<Finding> diagnose() const { return check_host(inventory_, perf_); }
  /// Every tracked cgroup, selected or not.
  std::vector<std::shared_ptr<const Identity>> cgroups() const;
  /// Nothing if the perf collector is off.
  std::optional<PerfStatus> perf_status() const;
  /// See PerfCollector::try_bpf(). The perf collector must be on.
  std::optional<Error> try_bpf() const { return perf_->try_bpf(); }

  /// Other threads may call these two.
  void post(EventLoop::Callback work) { inventory_.context().loop.post(std::move(work)); }
  void post_fault(Fault reason, const Error& error);

 private:
  void apply(Settings fresh);

  Settings settings_;
  Faults faults_;
  DescriptorPool descriptors_;
  Inventory inventory_;
  StatsContext stats_context_{inventory_.context()};
  std::vector<NamedCollector> collectors_;
  PerfCollector* perf_ = nullptr;  // one of collectors_
  OwnStatus status_;
};

}  // namespace cgmeter
