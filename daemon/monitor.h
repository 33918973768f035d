#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "collectors/sampler/sampler.h"
#include "collectors/tree/event_log.h"
#include "daemon/findings.h"
#include "daemon/memory_budget.h"
#include "daemon/own_metrics.h"
#include "daemon/subsystems/subsystem.h"

namespace cgmeter {

struct ReadingRequest {
  Reading::Purpose purpose = Reading::Purpose::scrape;
  CollectorSet without;  ///< the collectors not to run

  auto operator<=>(const ReadingRequest&) const = default;
};

/// Runs the collectors on the cgroup inventory, and provides readings to the daemon and the
/// commands. Use it on the thread that runs `loop`. The results may be passed to any thread.
class Monitor {
 public:
  /// `kernel`, if set, replaces the perf system calls. Throws Failure.
  Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
          PerfKernel* kernel = nullptr);

  /// Selects by name: once a cgroup's names are known, the cgroup stays selected only if
  /// `wanted` accepts it.
  void narrow(std::function<bool(const Identity&)> wanted) { inventory_.narrow(std::move(wanted)); }
  /// For a single reader that tracks cgroups by instance, not by labels. Readings then include
  /// containers that have no name yet, and every removed cgroup at least once, so ids may repeat.
  void report_every_instance() { inventory_.report_every_instance(); }
  /// For the daemon: see Storms. After this call, readings must be taken in callbacks given to
  /// post().
  void mute_storms() { inventory_.context().tree.mute_storms(); }
  /// Keeps an EventLog. Call this before start().
  void keep_events();
  /// Processes the cgroup creations, removals and OOM kills that have happened up to now.
  void find_events();
  /// Whether an OOM kill may still be waiting to be attributed to a cgroup. The caller must run the
  /// event loop for such a kill to be attributed.
  bool has_pending_events() const;
  /// The creations, removals and OOM kills of the cgroups that the filters select now.
  std::vector<CgroupEvent> events();
  /// Finds the cgroups and opens their counters. Returns how many cgroups are tracked.
  size_t start();
  std::shared_ptr<Reading> read(const ReadingRequest& request = {});
  /// Applies new perf events and cgroup filters. If loading or applying fails, logs why, keeps the
  /// old settings and returns false.
  bool reload(const std::function<Settings()>& load);

  /// Logs the version, the cgroup layout and the perf backend.
  void log_setup() const;
  /// Logs the findings of diagnose() that are new since the previous call. Call this after start().
  void log_findings();
  /// What works on this host and what doesn't. This opens no event and takes no reading.
  std::vector<Finding> diagnose() const;
  /// Every tracked cgroup, selected or not.
  std::vector<std::shared_ptr<const Identity>> cgroups() const;
  /// Call this after a reading. The sampler must not outlive this object.
  std::unique_ptr<Sampler> start_sampling(WorkloadTasks::Wanted wanted) {
    return std::make_unique<Sampler>(inventory_.context().loop, tasks(), std::move(wanted));
  }
  /// The processes of the selected workloads whose cgroup paths are in `ids`. Which cgroups are
  /// workloads was decided by the latest reading.
  std::vector<WorkloadTasks::Process> processes_of(const std::set<std::string>& ids);
  const MemoryShares& memory() const { return settings_.memory; }
  /// For a command that is about one collector. Null if that collector is off.
  template <typename CollectorClass>
  const CollectorClass* find_collector() const {
    for (const NamedCollector& named : collectors_) {
      if (const auto* found = dynamic_cast<const CollectorClass*>(named.collector.get()))
        return found;
    }
    return nullptr;
  }

  /// post() and post_fault() are thread-safe.
  void post(EventLoop::Callback work) { inventory_.context().loop.post(std::move(work)); }
  void post_fault(Fault reason, const Error& error);

 private:
  void collect(const Scrape& scrape, std::span<const CgroupSamples> removed,
               const CollectorSet& without);
  void apply(const Settings& fresh);
  WorkloadTasks& tasks();

  MemoryBudget memory_ = MemoryBudget::of_this_process();
  Settings settings_;
  Instruments instruments_;
  OwnMetrics own_metrics_;
  Faults faults_;
  DescriptorPool descriptors_;
  Inventory inventory_;
  EventLog event_log_{settings_.memory.event_log};
  std::vector<std::unique_ptr<Subsystem>> subsystems_;
  std::vector<NamedCollector> collectors_;  // after their subsystems, so destroyed first
  std::optional<WorkloadTasks> tasks_;      // made at its first use
  uint64_t readings_ = 0;
  FindingLog finding_log_;
};

}  // namespace cgmeter
