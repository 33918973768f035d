#pragma once

#include <memory>

#include "base/result.h"
#include "collectors/stats/removals/removal_record.h"
#include "collectors/stats/removals/removed_figures.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Provides the values that each cgroup's counters had when the cgroup was removed.
class RemovalSource {
 public:
  RemovalSource() = default;
  RemovalSource(const RemovalSource&) = delete;
  RemovalSource& operator=(const RemovalSource&) = delete;
  virtual ~RemovalSource() = default;

  /// False if some final values can be read only from the files: on v1, BFQ's I/O statistics and
  /// the per-CPU usage.
  virtual bool is_complete() const = 0;
  /// Returns the cgroup's final values, only once. Returns nullopt if the kernel has reported no
  /// removal, for example because the cgroup was only renamed.
  virtual std::optional<RemovedFigures> take(const Cgroup& cgroup) = 0;
};

/// Has a BPF program report each cgroup's counters as it is removed.
Result<std::unique_ptr<RemovalSource>> watch_removals(const CollectorContext& context);

}  // namespace cgmeter
