#pragma once

#include <unordered_map>

#include "base/event_loop.h"
#include "collectors/runtime/container_resolver.h"
#include "collectors/tree/observers.h"

namespace cgmeter {

/// Looks up each cgroup's container, and keeps Cgroup::container up to date. A runtime writes its
/// state shortly after creating the cgroup, so a new container's series are withheld until the name
/// is known. Otherwise the labels would change after the first samples, and Prometheus would store
/// each series as two.
class Naming final : public CgroupObserver {
 public:
  /// Tells `observers` when a cgroup has been named.
  Naming(const Settings& settings, MountTable& mounts, EventLoop& loop, Faults& faults,
         CgroupObservers& observers);

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;

  /// Call before a scrape, children first, to pick up renames, health changes and state that was
  /// written late.
  void refresh(const Cgroup& cgroup);
  bool awaits_name(const Cgroup& cgroup) const { return name_deadlines_.contains(&cgroup); }
  const ContainerResolver& resolver() const { return resolver_; }

 private:
  void look_up(const Cgroup& cgroup);
  void retry_unnamed();

  const Paths& paths_;
  CgroupObservers& observers_;
  std::vector<std::string> dropped_labels_;
  ContainerResolver resolver_;
  CpuAccount retries_;
  PerCgroup<Clock::time_point> name_deadlines_{observers_, Until::removed};
  bool warned_of_unnamed_ = false;
  Timer retry_timer_;
};

/// The warning that the log and `cgmeter check` show for containers whose names are in no runtime's
/// state files. `which` follows the words "no name for".
Error missing_names(const std::string& which, const Paths& paths);

}  // namespace cgmeter
