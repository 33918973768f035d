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

/// Turns the kernel's raw counters into a removed cgroup's figures, and holds the figures until
/// discovery has noticed the removal.
///
/// A v2 cgroup's files include its descendants, whose last counts the kernel may not have added
/// yet. So a total is the larger of two lower bounds: what the kernel knows so far, and the
/// cgroup's own counts with the totals of its children, which were all removed before it.
class RemovalLedger {
 public:
  /// An entry is kept for at least `capacity` later ones, and at most twice as many. Kernels before
  /// 5.17 don't scale cpuacct.stat to the exact run time.
  explicit RemovalLedger(size_t capacity, bool scales_cpuacct = true)
      : scales_cpuacct_(scales_cpuacct), of_children_(capacity), waiting_(capacity) {}

  /// Whether the next add() drops the older generation of entries.
  bool is_full() const { return waiting_.is_full(); }
  /// Moves that cgroup's entry, if there is one, to the newer generation.
  void renew(removal_hierarchy hierarchy, uint64_t id) { waiting_.renew(key_of(hierarchy, id)); }

  /// Records come in the order of the removals.
  void add(const removal_record& record);
  /// Fills in what that hierarchy had of the cgroup with that ID, and returns whether there was a
  /// record. Each record is given out once.
  bool take(removal_hierarchy hierarchy, uint64_t id, RemovedFigures& counts);

 private:
  using IoSource = std::pair<uint64_t, uint64_t>;  // io_serial and disk_sequence
  struct Totals {
    raw_cpu_time cpu{};
    std::map<IoSource, raw_io> io;
  };

  /// By key_of(). Nobody takes the entry of a cgroup that discovery never saw, or whose record was
  /// lost. So entries are kept in two generations, and the older is dropped when the newer is full.
  template <typename Value>
  class Aging {
   public:
    explicit Aging(size_t capacity) : capacity_(capacity) {}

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

  static uint64_t key_of(uint64_t hierarchy, uint64_t id) {
    return id * REMOVAL_HIERARCHIES + hierarchy;
  }
  void add_v2_sums(const removal_record& record, RemovedFigures& counts);
  void add_v1_sums(const removal_record& record, RemovedFigures& counts) const;

  bool scales_cpuacct_;
  Aging<Totals> of_children_;
  Aging<RemovedFigures> waiting_;
};

}  // namespace cgmeter
