#pragma once

#include <memory>

#include "base/result.h"
#include "collectors/stats/removals/removed_figures.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Learns from the kernel what each cgroup had counted when it was removed.
class RemovalSource {
 public:
  RemovalSource() = default;
  RemovalSource(const RemovalSource&) = delete;
  RemovalSource& operator=(const RemovalSource&) = delete;
  virtual ~RemovalSource() = default;

  /// False if some final figures are only in the files: on v1, BFQ's and those of each CPU.
  virtual bool is_complete() const = 0;
  /// Nothing if the kernel has not removed the cgroup, as after a rename.
  virtual std::optional<RemovedFigures> take(const Cgroup& cgroup) = 0;
};

/// Has a BPF program report each cgroup's counters as it is removed.
Result<std::unique_ptr<RemovalSource>> watch_removals(const CollectorContext& context);

}  // namespace cgmeter
