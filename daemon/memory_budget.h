#pragma once

#include <cstdint>
#include <optional>

#include "config/settings.h"

namespace cgmeter {

/// Divides this process's memory limit among the data structures that grow with the host, its
/// workloads or the HTTP clients. Any structure whose size is not fixed must take its bound from
/// here.
class MemoryBudget {
 public:
  /// `limit` is in bytes. `cpus` is the number of possible CPUs.
  MemoryBudget(std::optional<uint64_t> limit, uint64_t cpus) : limit_(limit), cpus_(cpus) {}
  /// Uses the lowest memory limit of this process's cgroup and its ancestors.
  static MemoryBudget of_this_process();

  /// Lowers Settings::memory to fit the limit. Also lowers --cgroup.kept-files,
  /// --cgroup.max-tracked and --perf.max-descriptors unless the user has set them, and adds a note
  /// that lists the lowered flags.
  void fit(Settings& settings) const;

 private:
  std::optional<uint64_t> limit_;
  uint64_t cpus_;
};

}  // namespace cgmeter
