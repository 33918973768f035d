#pragma once

#include <unordered_map>
#include <unordered_set>

#include "collectors/tree/file_cache.h"

namespace cgmeter {

/// Whether a container, a virtual machine, a job or a service lies below it.
bool has_named_descendant(const Cgroup& cgroup);

/// Chooses the cgroups that are workloads, so that none lies inside another. From the root down:
///
/// - a container, a virtual machine or a job is one;
/// - so is a service, until it has one of those below it, as a Quadlet has;
/// - so is any other cgroup that has held tasks itself, unless it has any of the above below it.
class Workloads final : public CgroupObserver {
 public:
  using Chosen = std::unordered_set<const Cgroup*>;

  explicit Workloads(CgroupFileCache& files) : files_(files) {}

  const Chosen& choose(const Cgroup& root);
  /// The latest choice, without those that have been removed since.
  const Chosen& chosen() const { return chosen_; }
  /// Whether the cgroup itself has been seen with a task. It may read the cgroup's files.
  bool has_held_tasks(const Cgroup& cgroup);

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;

 private:
  void choose_below(const Cgroup& cgroup);
  bool is_workload(const Cgroup& cgroup);

  CgroupFileCache& files_;
  Chosen chosen_;
  // Their counters include those of other workloads, also after these have ended.
  std::unordered_set<const Cgroup*> enclosing_services_;
  std::unordered_map<const Cgroup*, bool> has_held_tasks_;  // absent until it has been looked at
};

}  // namespace cgmeter
