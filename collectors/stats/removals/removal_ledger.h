#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "collectors/stats/removals/removal_record.h"
#include "collectors/stats/removals/removed_figures.h"

namespace cgmeter {

/// Converts the raw counters in each removal_record into the values that the removed cgroup's files
/// would have shown. Stores those values until CgroupTree has noticed the removal.
///
/// A v2 cgroup's files include its descendants, but the kernel may not have flushed the
/// descendants' last counts into the cgroup yet. So each total is the larger of two lower bounds:
/// - the kernel's total so far (`known` in removal_record.h);
/// - the cgroup's own counts plus the totals of its children, which were all removed before the
///   cgroup.
class RemovalLedger {
 public:
  /// An entry is kept until at least `capacity` later entries have been added, and at most twice as
  /// many. `scales_cpuacct` is whether the kernel scales cpuacct.stat to the exact run time, which
  /// kernels before 5.17 don't.
  explicit RemovalLedger(size_t capacity, bool scales_cpuacct = true)
      : scales_cpuacct_(scales_cpuacct), of_children_(capacity), waiting_(capacity) {}

  /// Whether the next add() drops the older generation of entries.
  bool is_full() const { return waiting_.is_full(); }
  /// Moves that cgroup's entry, if there is one, to the newer generation.
  void renew(hierarchy_id hierarchy, uint64_t id) { waiting_.renew(key_of(hierarchy, id)); }

  /// Records must be added in the order of the removals.
  void add(const removal_record& record);
  /// Copies into `counts` the final values of the cgroup `id` in `hierarchy`, and erases the entry.
  /// Leaves the fields that this hierarchy doesn't have unchanged. Returns whether there was an
  /// entry.
  bool take(hierarchy_id hierarchy, uint64_t id, RemovedFigures& counts);

 private:
  using IoSource = std::pair<uint64_t, uint64_t>;  // io_serial and disk_sequence
  struct Totals {
    raw_cpu_time cpu{};
    std::map<IoSource, raw_io> io;
  };

  /// A map of bounded size, keyed by cgroup ID or by key_of(). Some entries are never taken,
  /// because CgroupTree never saw the cgroup, or because the cgroup's own record was lost. So
  /// entries are kept in two generations, and the older generation is dropped when the newer is
  /// full.
  template <typename Value>
  class TwoGenerationMap {
   public:
    explicit TwoGenerationMap(size_t capacity) : capacity_(capacity) {}

    bool is_full() const { return newer_.size() >= capacity_; }
    void renew(uint64_t id) { newer_.insert(older_.extract(id)); }
    void put(uint64_t id, Value value) {
      if (is_full()) older_ = std::exchange(newer_, {});
      newer_[id] = std::move(value);
    }
    std::optional<Value> take(uint64_t id) {
      auto entry = newer_.contains(id) ? newer_.extract(id) : older_.extract(id);
      return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
    }

   private:
    size_t capacity_;
    std::unordered_map<uint64_t, Value> newer_;
    std::unordered_map<uint64_t, Value> older_;
  };

  static uint64_t key_of(uint64_t hierarchy, uint64_t id) { return id * HIERARCHY_IDS + hierarchy; }
  void add_v2_sums(const removal_record& record, RemovedFigures& counts);
  void add_v1_sums(const removal_record& record, RemovedFigures& counts) const;

  bool scales_cpuacct_;
  TwoGenerationMap<Totals> of_children_;
  TwoGenerationMap<RemovedFigures> waiting_;
};

}  // namespace cgmeter
