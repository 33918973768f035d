#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "collectors/bpf/removal_record.h"
#include "collectors/tree/removed_counts.h"

namespace cgmeter {

/// Turns the kernel's raw counters into a removed cgroup's figures, and holds those until discovery
/// has noticed the removal.
///
/// A cgroup's files include its descendants, whose last counts the kernel may not have added yet.
/// So a total is the larger of two lower bounds: the kernel's latest sum, and the cgroup's own
/// counts with the totals of its children, which were all removed before it.
class RemovalLedger {
 public:
  /// Bounds the figures that wait, and the parents whose children's totals are kept.
  static constexpr size_t kCapacity = 4096;

  /// Records come in the order of the removals.
  void add(const removal_record& record);
  /// By the cgroup's ID. Each is given out once.
  std::optional<RemovedCounts> take(uint64_t id);

 private:
  using Sums = std::array<uint64_t, 4>;  // as in removal_sums
  struct Totals {
    Sums cpu{};
    std::map<DeviceNumber, Sums> io;
  };

  Totals totals_of(const removal_record& record);
  void add_to_parent(uint64_t parent_id, const Totals& totals);

  std::unordered_map<uint64_t, Totals> of_children_;
  // Nobody takes the figures of a cgroup that discovery never saw, so they age out in two steps.
  std::unordered_map<uint64_t, RemovedCounts> newer_;
  std::unordered_map<uint64_t, RemovedCounts> older_;
};

}  // namespace cgmeter
