#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "collectors/bpf/removal_record.h"
#include "collectors/tree/removed_counts.h"

namespace cgmeter {

/// Turns the kernel's raw counters into a removed cgroup's figures, and holds those until discovery
/// has noticed the removal.
///
/// A cgroup's files include its descendants, whose last counts the kernel may not have added yet.
/// So a total is the larger of two lower bounds: what the kernel knows so far, and the cgroup's own
/// counts with the totals of its children, which were all removed before it.
class RemovalLedger {
 public:
  /// An entry is kept for at least this many later ones, and at most twice as many.
  static constexpr size_t kCapacity = 4096;

  /// Records come in the order of the removals.
  void add(const removal_record& record);
  /// By the cgroup's ID. Each is given out once.
  std::optional<RemovedCounts> take(uint64_t id) { return waiting_.take(id); }

 private:
  using Sums = std::array<uint64_t, 4>;            // as in removal_sums
  using IoSource = std::pair<uint64_t, uint64_t>;  // io_serial and disk_sequence
  struct Totals {
    Sums cpu{};
    std::map<IoSource, Sums> io;
  };

  /// By cgroup ID. Nobody takes the entry of a cgroup that discovery never saw, or whose record was
  /// lost, so entries age out in two steps.
  template <typename Value>
  class Aging {
   public:
    void put(uint64_t id, Value value) {
      if (newer_.size() == kCapacity) older_ = std::exchange(newer_, {});
      newer_[id] = std::move(value);
    }
    std::optional<Value> take(uint64_t id) {
      auto entry = newer_.contains(id) ? newer_.extract(id) : older_.extract(id);
      return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
    }

   private:
    std::unordered_map<uint64_t, Value> newer_;
    std::unordered_map<uint64_t, Value> older_;
  };

  Aging<Totals> of_children_;
  Aging<RemovedCounts> waiting_;
};

}  // namespace cgmeter
