#include "collectors/perf/cgroup/placement.h"

#include <unordered_set>

namespace cgmeter {
namespace {

struct Placer {
  const std::function<bool(const Cgroup&)>& has_tasks;
  const std::function<void(const Cgroup&, Placement)>& place;
  std::unordered_set<const Cgroup*> above_selected;
  std::unordered_set<const Cgroup*> above_container;

  void mark(const Cgroup& cgroup) {
    const auto mark_ancestors = [&](std::unordered_set<const Cgroup*>& marked) {
      const Cgroup* above = cgroup.parent;
      while (above != nullptr && marked.insert(above).second) above = above->parent;
    };
    if (!cgroup.selected) return;
    mark_ancestors(above_selected);
    if (cgroup.role.kind == CgroupRole::container) mark_ancestors(above_container);
  }

  /// Whether the cgroup gets hardware events of its own. Of nested containers the innermost does,
  /// unless the outer container has tasks of its own: a container must not be able to hide its
  /// tasks by creating a child. A cgroup with no selected descendants gets events even while empty,
  /// so that its tasks are counted from their start.
  bool holds_workload(const Cgroup& cgroup) const {
    const bool is_container = cgroup.role.kind == CgroupRole::container;
    if (above_container.contains(&cgroup)) return is_container && has_tasks(cgroup);
    return is_container || !above_selected.contains(&cgroup) || has_tasks(cgroup);
  }

  void descend(const Cgroup& cgroup, bool covered) const {
    if (cgroup.selected && cgroup.is_root()) {
      place(cgroup, Placement::own);
    } else if (cgroup.selected && covered) {
      place(cgroup, Placement::covered);
    } else if (cgroup.selected) {
      covered = holds_workload(cgroup);
      place(cgroup, covered ? Placement::own : Placement::sum);
    }
    for (auto& [name, child] : cgroup.children) descend(*child, covered);
  }
};

}  // namespace

void place_hardware_events(const Cgroup& root, const std::function<bool(const Cgroup&)>& has_tasks,
                           const std::function<void(const Cgroup&, Placement)>& place) {
  Placer placer{has_tasks, place, {}, {}};
  for_each_cgroup(root, [&](const Cgroup& cgroup) { placer.mark(cgroup); });
  placer.descend(root, false);
}

}  // namespace cgmeter
