#pragma once

#include <unordered_map>

#include "base/event_loop.h"
#include "collectors/runtime/container_resolver.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Looks up each cgroup's container, and keeps it current. A runtime writes its state a little
/// after it makes the cgroup, so a new container's series are held back until it has its name:
/// labels that changed would make them two series.
class Naming final : public CgroupObserver {
 public:
  Naming(const Settings& settings, MountTable& mounts, EventLoop& loop, Faults& faults);

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;

  /// Before a scrape: takes in renames, health and state that came late.
  void refresh(const Cgroup& root);
  bool awaits_name(const Cgroup& cgroup) const { return name_deadlines_.contains(&cgroup); }
  const ContainerResolver& resolver() const { return resolver_; }

 private:
  void look_up(const Cgroup& cgroup);
  void retry_unnamed();

  ContainerResolver resolver_;
  std::unordered_map<const Cgroup*, Clock::time_point> name_deadlines_;
  Timer retry_timer_;
};

}  // namespace cgmeter
