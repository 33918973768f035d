#pragma once

#include <functional>
#include <vector>

#include "collectors/tree/collector.h"
#include "collectors/tree/lingering.h"
#include "collectors/tree/naming.h"
#include "collectors/tree/origins.h"
#include "collectors/tree/selector.h"
#include "collectors/tree/workloads.h"

namespace cgmeter {

/// The cgroups to report on. Joins discovery, selection, naming and lingering, and passes the
/// tree's notifications on to the collectors.
class Inventory final : private CgroupObserver {
 public:
  /// Throws Failure if there is no cgroup hierarchy.
  Inventory(const Settings& settings, EventLoop& loop, DescriptorPool& descriptors, Faults& faults);

  /// Call before start(). The observer must outlive all later calls.
  void add_observer(CgroupObserver& observer) { observers_.push_back(&observer); }
  /// See Monitor.
  void narrow(std::function<bool(const Identity&)> wanted) { wanted_ = std::move(wanted); }
  void report_every_instance() { every_instance_ = true; }
  bool reports_every_instance() const { return every_instance_; }
  void start();
  /// Applies new filters to every cgroup.
  void select(const Selection& selection);

  /// Processes pending changes and lists the cgroups for a reading: live ones, parents first, and
  /// then removed ones. None is destroyed before end_reading().
  std::vector<const Cgroup*> begin_reading();
  void end_reading();
  /// For the cgroups of begin_reading().
  std::vector<Subject> subjects_of(const std::vector<const Cgroup*>& cgroups);

  const CollectorContext& context() const { return context_; }
  const Naming& naming() const { return naming_; }
  Workloads& workloads() { return workloads_; }

 private:
  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void named(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;
  void linger(CgroupTree::Owner cgroup);
  void evicted(Lingering::Owner cgroup);
  void forget_spared();
  void refresh_names();
  void set_selected(const Cgroup& cgroup, bool selected);

  Mounts mounts_;
  MountTable mount_table_;
  Selector selector_;
  CgroupFileCache files_;
  CgroupTree tree_;
  Lingering lingering_;
  Naming naming_;
  Workloads workloads_{files_};
  Origins origins_;
  CollectorContext context_;
  std::vector<CgroupObserver*> observers_{&files_, &naming_, &workloads_, &origins_};
  std::function<bool(const Identity&)> wanted_;
  bool every_instance_ = false;
  bool sparing_ = false;                   // a list of cgroups is in use
  std::vector<Lingering::Owner> spared_;   // evicted meanwhile
  std::vector<Lingering::Owner> evicted_;  // since the last reading, if every_instance_
};

}  // namespace cgmeter
