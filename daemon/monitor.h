#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "collectors/perf/perf_collector.h"
#include "collectors/stats/registry.h"
#include "collectors/tree/lingering.h"
#include "collectors/tree/naming.h"
#include "collectors/tree/selector.h"
#include "daemon/own_metrics.h"

namespace cgmeter {

/// The host, watched: discovery, names and collectors, put together for the daemon and the
/// commands. It belongs to the thread that runs `loop`.
class Monitor final : private CgroupObserver {
 public:
  /// `kernel` stands in for the perf system calls. Throws BadInput and std::runtime_error.
  Monitor(Settings settings, EventLoop& loop, const DescriptorLimits& limits,
          PerfKernel* kernel = nullptr);

  /// For a choice by name: a cgroup that has its names, and is not `wanted`, is no longer selected.
  void narrow(std::function<bool(const Cgroup&)> wanted) { wanted_ = std::move(wanted); }

  /// Finds the cgroups and opens their counters.
  void start();

  /// Reads everything afresh.
  std::shared_ptr<const Reading> read();

  /// Takes over new events and filters. If `load` or they are bad, it logs why and keeps the old.
  void reload(const std::function<Settings()>& load);

  /// `last_look` is called for each removed cgroup, just before it and its counts are destroyed.
  void before_forgetting(std::function<void(const Cgroup&)> last_look) {
    last_look_ = std::move(last_look);
  }
  /// The removed cgroups that still linger.
  std::vector<Cgroup*> departed() { return departed_.list(); }

  const Settings& settings() const { return settings_; }
  const Mounts& mounts() const { return mounts_; }
  CgroupTree& tree() { return tree_; }
  const Naming& naming() const { return naming_; }
  const Faults& faults() const { return faults_; }
  const CollectorContext& context() const { return context_; }
  /// Null if that collector is off.
  const PerfCollector* perf() const { return perf_; }

 private:
  void added(Cgroup& cgroup) override;
  void changed(Cgroup& cgroup, std::string_view file) override;
  void removed(Cgroup& cgroup) override;
  void refresh_names();
  void apply(Settings fresh);
  OwnStatus::CollectorRun run(const NamedCollector& named, const Scrape& scrape, Reading& reading);

  Settings settings_;
  Faults faults_;
  DescriptorPool descriptors_;
  Mounts mounts_;
  MountTable mount_table_;
  Selector selector_;
  CgroupFileCache files_;
  CgroupTree tree_;
  Departed departed_;
  Naming naming_;
  CollectorContext context_;
  std::vector<NamedCollector> collectors_;
  PerfCollector* perf_ = nullptr;  // one of collectors_
  OwnStatus status_;
  std::function<void(const Cgroup&)> last_look_;
  std::function<bool(const Cgroup&)> wanted_;
};

}  // namespace cgmeter
