#pragma once

#include <functional>
#include <vector>

#include "collectors/tree/continuity.h"
#include "collectors/tree/final_counts.h"
#include "collectors/tree/lingering.h"
#include "collectors/tree/naming.h"
#include "collectors/tree/selector.h"
#include "collectors/tree/workloads.h"

namespace cgmeter {

/// The cgroups to report on. Owns and connects the objects that discover cgroups (CgroupTree),
/// filter them (Selector), find their containers (Naming), keep them after removal (Lingering) and
/// continue their counters (Continuity). Forwards the tree's notifications to
/// CollectorContext::observers.
class Inventory final : private CgroupObserver {
 public:
  /// Throws Failure if there is no cgroup hierarchy.
  Inventory(const Settings& settings, EventLoop& loop, DescriptorPool& descriptors, Faults& faults);

  /// See Monitor's methods of the same names for these two.
  void narrow(std::function<bool(const Identity&)> wanted) { wanted_ = std::move(wanted); }
  void report_every_instance();
  void start();
  /// Applies new filters to every cgroup.
  void select(const Selection& selection);

  /// Processes the pending changes, and brings the containers' names up to date.
  void catch_up();
  /// Lists the cgroups for a reading: first the existing cgroups, parents before children, and then
  /// the removed cgroups. No listed Cgroup is destroyed before end_reading().
  std::vector<const Cgroup*> begin_reading();
  void end_reading();
  /// Returns a Subject for each of the cgroups that begin_reading() has returned.
  std::vector<Subject> subjects_of(const std::vector<const Cgroup*>& cgroups);

  const CollectorContext& context() const { return context_; }
  const Naming& naming() const { return naming_; }
  Workloads& workloads() { return workloads_; }
  FinalCounts& final_counts() { return final_counts_; }

 private:
  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void linger(CgroupTree::Owner cgroup);
  void evicted(Lingering::Owner cgroup);
  void run_deferred_evictions();
  void refresh_names();
  void set_selected(const Cgroup& cgroup, bool selected);

  CgroupObservers observers_;
  Mounts mounts_;
  MountTable mount_table_;
  Selector selector_;
  CgroupFileCache files_;
  CgroupTree tree_;
  Lingering lingering_;
  Naming naming_;
  Workloads workloads_{files_, observers_};
  Continuity continuity_;
  CollectorContext context_;
  FinalCounts final_counts_{context_};
  std::function<bool(const Identity&)> wanted_;
  bool every_instance_ = false;
  // CollectorContext::run_urgent_work() can evict a lingering cgroup while a list of Cgroup
  // pointers is in use. The evicted Cgroup is then kept in deferred_evictions_ until the list is no
  // longer in use.
  bool defers_evictions_ = false;
  std::vector<Lingering::Owner> deferred_evictions_;
  std::vector<Lingering::Owner> unread_;  // evicted since the last reading, if every_instance_
};

}  // namespace cgmeter
