#pragma once

#include <unordered_map>
#include <unordered_set>

#include "collectors/tree/file_cache.h"

namespace cgmeter {

/// Whether a container, a virtual machine, a job or a service lies below the cgroup.
bool has_named_descendant(const Cgroup& cgroup);

/// Chooses the cgroups that are workloads, so that no workload lies inside another. Going down from
/// the root, the first cgroup of these kinds is a workload:
///
/// - a container, a virtual machine or a job;
/// - a service, unless a container, virtual machine or job has ever been seen below the service, as
///   in a Podman Quadlet;
/// - any other cgroup that has held tasks itself, unless a container, virtual machine, job or
///   service lies below that cgroup.
class Workloads final : public CgroupObserver {
 public:
  using Chosen = std::unordered_set<const Cgroup*>;

  Workloads(CgroupFileCache& files, CgroupObservers& observers)
      : files_(files), observers_(observers) {}

  const Chosen& choose(const Cgroup& root);
  /// The result of the latest choose(), without the cgroups that have been removed since.
  const Chosen& chosen() const { return chosen_; }
  /// Whether the cgroup itself has been seen with a task. This may read the cgroup's files.
  bool has_held_tasks(const Cgroup& cgroup);

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;

 private:
  void choose_below(const Cgroup& cgroup);
  bool is_workload(const Cgroup& cgroup);

  CgroupFileCache& files_;
  CgroupObservers& observers_;
  CgroupSet chosen_{observers_, Until::removed};
  // Services that have had a container, virtual machine or job below them. Such a service's
  // counters include the inner workload's usage even after that workload has ended, so the service
  // never becomes a workload again.
  CgroupSet enclosing_services_{observers_, Until::removed};
  PerCgroup<bool> has_held_tasks_{observers_, Until::removed};  // no entry until first checked
};

}  // namespace cgmeter
