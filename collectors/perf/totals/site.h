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
/// For a member whose counts go nowhere.
inline constexpr Slot kNoSlot = UINT32_MAX;

/// A group on one CPU, with the slot of each member.
struct Site {
  CounterGroup group;
  int cpu = 0;
  std::vector<Slot> slots;
  uint64_t cpu_epoch = 0;  ///< rises when the CPU has been offline, which ends its events for good
  bool isolated = false;   ///< the CPU is not to be interrupted between scrapes
  /// The group doesn't fit the free counters. A dummy_group() is opened in its place, so that its
  /// time enabled shows how long it has not been measured.
  bool resting = false;
  bool larger_than_others = false;  ///< than some other group of its PMU
};
using Sites = std::vector<std::shared_ptr<const Site>>;

size_t count_descriptors(const Sites& sites);
/// Makes each member a group of its own.
Sites split_into_singles(const Site& site);

/// The sites that a cgroup is to have open.
class SiteList {
 public:
  struct Place {
    std::shared_ptr<const Site> site;
    uint32_t member;
  };

  explicit SiteList(Sites sites = {});

  /// Ordered by CPU.
  const Sites& sites() const { return sites_; }
  size_t descriptors() const { return descriptors_; }
  /// Where this list counts a member that was opened for `old`. Nowhere if it has no such event on
  /// that CPU, or if the CPU has been offline since.
  std::optional<Place> find(const Site& old, size_t member) const;

 private:
  Sites sites_;
  size_t descriptors_;
  std::map<std::pair<int, std::string_view>, Place> by_cpu_and_event_;
};

}  // namespace cgmeter
