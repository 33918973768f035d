#include "collectors/tree/workloads.h"

#include <algorithm>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
bool has_named_descendant(const Cgroup& cgroup) {
  return std::ranges::any_of(cgroup.children, [](const auto& child) {
    const WorkloadRole& role = child.second->workload;
    return role.encloses() || role.kind == WorkloadKind::service ||
           has_named_descendant(*child.second);
  });
}

const Workloads::Chosen& Workloads::choose(const Cgroup& root) {
  chosen_.clear();
  choose_below(root);
  return chosen_;
}

void Workloads::added(const Cgroup& cgroup) {
  if (!cgroup.workload.encloses()) return;
  for (const Cgroup* above = cgroup.parent; above != nullptr; above = above->parent) {
    if (above->workload.kind == WorkloadKind::service) enclosing_services_.insert(above);
  }
}

void Workloads::changed(const Cgroup& cgroup, std::string_view file) {
  if (moves_tasks(file)) has_held_tasks_[&cgroup] = true;
  const auto known = file.empty() ? has_held_tasks_.find(&cgroup) : has_held_tasks_.end();
  if (known != has_held_tasks_.end() && !known->second)
    has_held_tasks_.erase(known);  // has_held_tasks() will read the files again
}

void Workloads::choose_below(const Cgroup& cgroup) {
  for (const auto& [name, child] : cgroup.children) {
    if (is_workload(*child)) {
      chosen_.insert(child.get());
    } else {
      choose_below(*child);
    }
  }
}

bool Workloads::is_workload(const Cgroup& cgroup) {
  switch (cgroup.workload.kind) {
    case WorkloadKind::service:
      return !enclosing_services_.contains(&cgroup);
    case WorkloadKind::cgroup:
      return cgroup.selected && !has_named_descendant(cgroup) && has_held_tasks(cgroup);
    default:
      return cgroup.workload.encloses();
  }
}

bool Workloads::has_held_tasks(const Cgroup& cgroup) {
  const auto [entry, is_new] = has_held_tasks_.try_emplace(&cgroup, false);
  bool& held = entry->second;
  const auto lists_any = [](const CgroupFileCache::Text& list) { return list && !list->empty(); };
  // On v2, CLONE_INTO_CGROUP creates a task in a cgroup without any write that changed() would
  // report.
  held = held || lists_any(files_.statistic(cgroup, Controller::unified, "cgroup.threads"));
  for (const Controller controller :
       {Controller::cpuacct, Controller::memory, Controller::perf_event}) {
    if (!is_new || held || files_.mounts().is_v2(controller)) continue;
    held = lists_any(files_.once(cgroup, controller, "cgroup.procs"));
  }
  return held;
}

}  // namespace cgmeter
