#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "base/background.h"
#include "collectors/stats/storage/storage_walks.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Measures the disk usage of containers' writable layers and of pods' volumes, by walking their
/// directories on worker threads. Each layer or pod is measured at most once a minute, only when a
/// scrape asks for it, and within the CpuBudget.
class LayerMeter {
 public:
  explicit LayerMeter(const CollectorContext& context);

  /// The latest measurement, if there is one yet. Queues the next one when that is due.
  std::optional<StorageUsage> latest(const Cgroup& cgroup,
                                     const std::vector<std::string>& directories, StorageWalk walk);
  /// Starts a worker thread for the queued measurements, if there is no worker or the workers are
  /// stuck.
  void dispatch();

 private:
  struct Layer {
    std::vector<std::string> directories;
    BackgroundValue<StorageUsage> usage;
  };
  struct WalkBudget;

  Faults& faults_;
  Workers workers_;
  std::shared_ptr<WalkBudget> budget_;
  PerCgroup<Layer> layers_;
};

}  // namespace cgmeter
