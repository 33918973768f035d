#pragma once

#include <cstdint>
#include <optional>

#include "config/settings.h"

namespace cgmeter {

/// Divides a limit on this process's memory between what grows with the host.
class MemoryBudget {
 public:
  /// `limit` is in bytes.
  explicit MemoryBudget(std::optional<uint64_t> limit) : limit_(limit) {}
  /// By the lowest limit of this process's cgroup and its ancestors.
  static MemoryBudget of_this_process();

  /// Lowers the budgets that the user has not set, and adds a note that says which.
  void fit(Settings& settings) const;
  /// For the readings that responses hold.
  uint64_t response_bytes() const;

 private:
  uint64_t share(uint64_t eighths) const;

  std::optional<uint64_t> limit_;
};

}  // namespace cgmeter
