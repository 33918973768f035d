#pragma once

#include <unordered_map>
#include <unordered_set>

#include "collectors/tree/file_cache.h"

namespace cgmeter {

/// Chooses the cgroups that are workloads, so that none lies inside another. From the root down:
///
/// - a container, a virtual machine or a job is one;
/// - so is a service, until it has one of those below it, as a Quadlet has;
/// - so is any other cgroup that has held tasks itself, unless it has any of the above below it.
class Workloads final : public CgroupObserver {
 public:
  using Chosen = std::unordered_set<const Cgroup*>;

  explicit Workloads(CgroupFileCache& files) : files_(files) {}

  Chosen choose(const Cgroup& root);

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;

 private:
  void choose_below(const Cgroup& cgroup, Chosen& chosen);
  bool is_workload(const Cgroup& cgroup);
  bool has_held_tasks(const Cgroup& cgroup);

  CgroupFileCache& files_;
  // Their counters include those of other workloads, also after these have ended.
  std::unordered_set<const Cgroup*> enclosing_services_;
  std::unordered_map<const Cgroup*, bool> has_held_tasks_;  // absent until it has been looked at
};

}  // namespace cgmeter
