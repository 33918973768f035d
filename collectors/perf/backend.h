#pragma once

#include <algorithm>
#include <set>
#include <string_view>

#include "collectors/perf/plan/retrials.h"
#include "collectors/perf/totals/event_totals.h"
#include "collectors/tree/collector.h"
#include "collectors/tree/continuity.h"

namespace cgmeter {

/// How many descriptors the cgroup backend may hold.
inline size_t descriptor_budget(const CollectorContext& host) {
  return std::min<size_t>(host.settings.perf.max_descriptors, host.descriptors.capacity());
}

/// Groups on isolated CPUs that are no longer needed. Closing a group interrupts its CPU, so
/// closing waits for the next scrape. Parked groups may hold up to 1/8 of the descriptor budget, in
/// addition to that budget.
class ParkedGroups {
 public:
  /// Closes the group if there is no room.
  void add(OpenGroup group, size_t descriptors, const CollectorContext& host) {
    if (descriptors_ + descriptors > descriptor_budget(host) / 8) return;
    auto lease = host.descriptors.take_spare(descriptors);
    if (!lease) return;
    descriptors_ += descriptors;
    groups_.emplace_back(std::move(group), std::move(*lease));
  }

 private:
  std::vector<std::pair<OpenGroup, DescriptorPool::Lease>> groups_;
  size_t descriptors_ = 0;
};

/// The objects that a backend uses, all of which outlive the backend.
struct BackendContext {
  CollectorContext host;
  PerfKernel& kernel;
  const Layout& layout;
  TotalsByCgroup& totals;
  Retrials& retrials;
  ParkedGroups& parked;
  /// Receives the counts that arrive after their cgroup has been forgotten, for Continuity.
  std::function<void(const Continuity::Key&, EventTotals&)> carry_over;

  /// The inode of the cgroup's perf_event directory, or 0 without one.
  uint64_t cgroup_id(const Cgroup& cgroup) const {
    const size_t hierarchy = host.files.mounts().index_of(Controller::perf_event).value();
    return cgroup.directories.at(hierarchy).inode;
  }
};

struct BackendUsage {
  size_t descriptors = 0;      ///< perf events that are open
  size_t cgroups_waiting = 0;  ///< without counters, for lack of descriptors
  size_t bpf_entries = 0;      ///< map entries drained by the latest read
};

/// Attributes some of the layout's software and core events to the selected cgroups' totals.
class PerfBackend : public CgroupObserver {
 public:
  void added(const Cgroup& cgroup) final { changed(cgroup, {}); }
  /// Call after the layout changes. An event that is in both the old and the new layout is counted
  /// without a gap.
  virtual void apply_layout() = 0;
  /// Called at each reading, before Opener::read(). A backend that opens perf events itself, and
  /// not through the Opener, adds those events' new counts to the totals.
  virtual void read() = 0;
};

/// The kinds of event that one backend counts: software, core or both.
using PmuKinds = std::set<PmuKind>;

}  // namespace cgmeter
