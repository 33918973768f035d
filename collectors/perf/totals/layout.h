#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "collectors/perf/plan/plan.h"
#include "collectors/perf/totals/cpu_group.h"

namespace cgmeter {

/// An exported series, and the slots that hold its counts.
struct PerfSeries : EventSeries {
  std::vector<Slot> slots;  ///< one for each PMU; their counts add up
  bool wanted = true;       ///< false once a reload has dropped it
  bool extra = false;       ///< only for the cgroups that perf.extra chooses
};

/// Maps a plan onto the CPUs. Slots and series are never removed or renumbered, so totals survive
/// reloads and CPU hotplug.
class Layout {
 public:
  struct Extra {
    PerfPlan::Extra plan;
    CpuGroups cpu_groups;
  };

  /// `restarted` are the CPUs that have been offline since the last call.
  void update(const PerfPlan& plan, const Topology& topology, Aggregation aggregation,
              const std::set<int>& restarted);

  /// The groups that all cgroups have on PMUs of this kind, once for each CPU.
  const CpuGroups& cpu_groups(PmuKind kind) const {
    return cpu_groups_.at(static_cast<size_t>(kind));
  }
  /// How many descriptors one cgroup, or the host, needs for those groups.
  size_t descriptors(PmuKind kind) const { return count_descriptors(cpu_groups(kind)); }
  const std::vector<Extra>& extras() const { return extras_; }
  const std::vector<PerfSeries>& series() const { return series_; }
  Aggregation aggregation() const { return aggregation_; }
  /// Whether the host has any isolated CPU, even one that --perf.cpus excludes.
  bool has_isolated_cpus() const { return has_isolated_cpus_; }

 private:
  void add_groups(const CounterGroup& group, const PerfPlan& plan, const Topology& topology,
                  CpuGroups& cpu_groups);
  Slot slot_for(const CounterGroup& group, const std::string& event, const Cpu& cpu);

  Aggregation aggregation_ = Aggregation::total;
  bool has_isolated_cpus_ = false;
  std::array<CpuGroups, 3> cpu_groups_;
  std::vector<Extra> extras_;
  std::map<int, uint64_t> cpu_epochs_;
  std::vector<PerfSeries> series_;
  std::map<std::pair<bool, std::string>, size_t> series_index_;  // by {is uncore, labels}
  std::map<std::pair<size_t, std::string>, Slot> slots_;         // by series and PMU
};

}  // namespace cgmeter
