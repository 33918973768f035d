#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "collectors/perf/plan.h"

namespace cgmeter {

/// The unit of scaling: one series' events on one PMU. EventTotals has an entry for each slot.
using Slot = uint32_t;

/// A group on one CPU, with the slot of each member. An open group stays open for as long as the
/// layout has the very same Site object.
struct Site {
  CounterGroup group;
  int cpu = 0;
  std::vector<Slot> slots;

  bool operator==(const Site&) const = default;
};
using Sites = std::vector<std::shared_ptr<const Site>>;

size_t count_events(const Sites& sites);

/// An exported series, and the slots that hold its counts.
struct PerfSeries : EventSeries {
  std::vector<Slot> slots;  ///< one for each PMU; their counts add up
  bool wanted = true;       ///< false once a reload has dropped it
};

/// Maps a plan onto the CPUs. Slots and series are never removed or renumbered, so totals survive
/// reloads and CPU hotplug.
class Layout {
 public:
  /// Recreates the sites on `restarted` CPUs. Other unchanged sites keep their Site objects.
  void update(const PerfPlan& plan, const Topology& topology, Aggregation aggregation,
              const std::set<int>& restarted);

  const Sites& sites(PmuKind kind) const { return sites_.at(static_cast<size_t>(kind)); }
  /// How many descriptors one cgroup, or the host, needs for the groups of that kind.
  size_t descriptors(PmuKind kind) const { return count_events(sites(kind)); }
  size_t descriptors_per_container() const {
    return descriptors(PmuKind::software) + descriptors(PmuKind::core);
  }
  const std::vector<PerfSeries>& series() const { return series_; }
  Aggregation aggregation() const { return aggregation_; }

 private:
  Slot slot_for(const CounterGroup& group, const std::string& event, const Cpu& cpu);

  Aggregation aggregation_ = Aggregation::total;
  std::array<Sites, 3> sites_;
  std::vector<PerfSeries> series_;
  std::map<std::pair<bool, std::string>, size_t> series_index_;  // by {is uncore, labels}
  std::map<std::pair<size_t, std::string>, Slot> slots_;         // by series and PMU
};

}  // namespace cgmeter
