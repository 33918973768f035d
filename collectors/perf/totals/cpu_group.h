#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "collectors/perf/plan/counter_group.h"

namespace cgmeter {

/// The unit of scaling: one series' events on one PMU. EventTotals has an entry for each slot.
using Slot = uint32_t;
/// The slot of a member whose counts are discarded.
inline constexpr Slot kNoSlot = UINT32_MAX;

/// A group on one CPU, with the slot of each member.
struct CpuGroup {
  CounterGroup group;
  int cpu = 0;
  std::vector<Slot> slots;
  /// Incremented each time the CPU has been offline. Events opened before that never count again.
  uint64_t cpu_epoch = 0;
  bool isolated = false;  ///< the CPU is not to be interrupted between scrapes
  /// The group is unschedulable: it doesn't fit the free counters. A dummy_group() is opened in its
  /// place, whose time enabled shows how long the group has not been measured.
  bool unschedulable = false;
  bool larger_than_others = false;  ///< some other group of the same PMU has fewer members
};
using CpuGroups = std::vector<std::shared_ptr<const CpuGroup>>;

size_t count_descriptors(const CpuGroups& cpu_groups);
/// Makes each member a group of its own.
CpuGroups split_into_singles(const CpuGroup& cpu_group);

/// The groups that a cgroup should have open, each on one CPU.
class CpuGroupList {
 public:
  struct Place {
    std::shared_ptr<const CpuGroup> cpu_group;
    uint32_t member;
  };

  explicit CpuGroupList(CpuGroups cpu_groups = {});

  /// Ordered by CPU.
  const CpuGroups& cpu_groups() const { return cpu_groups_; }
  size_t descriptors() const { return descriptors_; }
  /// Finds the group and member in this list that count the same event as member `member` of `old`.
  /// Returns nullopt if the list has no such event on that CPU, or if the CPU has been offline
  /// since `old` was made.
  std::optional<Place> find(const CpuGroup& old, size_t member) const;

 private:
  CpuGroups cpu_groups_;
  size_t descriptors_;
  std::map<std::pair<int, std::string_view>, Place> by_cpu_and_event_;
};

}  // namespace cgmeter
