#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "collectors/stats/storage/storage_walks.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Measures containers' writable layers, and pods' volumes, on another thread: each at most once a
/// minute, only when it is asked for, and within the CpuBudget.
class LayerMeter {
 public:
  explicit LayerMeter(const CollectorContext& context);
  LayerMeter(const LayerMeter&) = delete;
  LayerMeter& operator=(const LayerMeter&) = delete;
  ~LayerMeter();

  /// The latest measurement, if there is one yet. Queues the next when it is due.
  std::optional<StorageUsage> latest(const Cgroup& cgroup,
                                     const std::vector<std::string>& directories, StorageWalk walk);
  /// Starts a thread for the queued measurements, if they need one.
  void dispatch();
  void forget(const Cgroup& cgroup);

 private:
  struct Layer;
  struct Shared;

  Faults& faults_;
  std::shared_ptr<Shared> shared_;
  std::unordered_map<const Cgroup*, std::shared_ptr<Layer>> layers_;
};

}  // namespace cgmeter
