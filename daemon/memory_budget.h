#pragma once

#include <cstdint>
#include <optional>

#include "config/settings.h"

namespace cgmeter {

/// Divides a limit on this process's memory among everything that grows with the host, its
/// workloads or the clients. Whatever keeps more than a fixed amount must take its bound from here.
class MemoryBudget {
 public:
  /// `limit` is in bytes.
  explicit MemoryBudget(std::optional<uint64_t> limit) : limit_(limit) {}
  /// By the lowest limit of this process's cgroup and its ancestors.
  static MemoryBudget of_this_process();

  /// Lowers Settings::memory, and the budgets that the user has not set, with a note on the latter.
  void fit(Settings& settings) const;

 private:
  std::optional<uint64_t> limit_;
};

}  // namespace cgmeter
