#pragma once

#include <memory>
#include <optional>

#include "base/background.h"
#include "collectors/stats/storage/storage_walks.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Measures the disk usage of writable layers, pods and volumes, by walking their directories on
/// worker threads. Each is measured at most once a minute, and only when a scrape asks for it. All
/// walks share one account of the CpuBudget.
class StorageMeter {
 public:
  /// The measurements of one layer, pod or volume. Destroying the object stops its walk.
  class Measured {
    friend class StorageMeter;

    std::vector<std::string> directories_;
    std::optional<BackgroundValue<StorageUsage>> usage_;
  };

  explicit StorageMeter(const CollectorContext& context);

  /// The latest measurement, if there is one yet. Queues the next one when that is due.
  std::optional<StorageUsage> latest(Measured& measured,
                                     const std::vector<std::string>& directories, StorageWalk walk);
  /// Starts a worker thread for the queued measurements, if there is no worker or the workers are
  /// stuck.
  void dispatch();

 private:
  struct WalkBudget;

  Faults& faults_;
  Workers workers_;
  std::shared_ptr<WalkBudget> budget_;
};

}  // namespace cgmeter
