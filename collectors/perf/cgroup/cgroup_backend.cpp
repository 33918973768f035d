#include "collectors/perf/cgroup/cgroup_backend.h"

#include <set>
#include <utility>

#include "base/text.h"
#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

Opener::Rank rank_of(const Cgroup& cgroup) {
  if (cgroup.is_root()) return Opener::Rank::root;
  return cgroup.role.kind == CgroupRole::container ? Opener::Rank::container : Opener::Rank::other;
}

}  // namespace

CgroupBackend::Counted::Counted(CgroupBackend& owner, const Cgroup& cgroup)
    : Claim(owner.context_, cgroup, rank_of(cgroup)), backend(owner) {}

const CpuGroupList& CgroupBackend::Counted::wanted() const {
  return placement == Placement::own ? backend.all_groups_ : backend.software_groups_;
}

size_t CgroupBackend::Counted::min_descriptors_per_victim() const {
  const size_t software = backend.software_groups_.descriptors();
  return software > 0 ? software : wanted().descriptors();
}

// Adds this cgroup's hardware counts to its ancestors below the root. Those ancestors have no
// hardware events of their own, and export the sum over their descendants (Placement::sum).
void CgroupBackend::Counted::counted() {
  if (placement != Placement::own || backend.hardware_slots_.empty()) return;
  std::vector<EventTotals*> sums;
  for (const Cgroup* above = cgroup().parent; above != nullptr && !above->is_root();
       above = above->parent) {
    if (const auto found = backend.counted_.find(above); found != backend.counted_.end())
      sums.push_back(&found->second.totals());
  }
  totals().add_to_ancestors(backend.hardware_slots_, sums);
}

void CgroupBackend::Counted::set_counting(bool counting) const {
  for (const PmuKind kind : backend.kinds_) {
    const bool covered = kind == PmuKind::core && placement == Placement::covered;
    totals().set_counting(kind, counting && !covered);
  }
}

void CgroupBackend::changed(const Cgroup& cgroup, std::string_view file) {
  if (moves_tasks(file)) {
    for (const Cgroup* affected : {&cgroup, cgroup.parent}) {  // the task may come from the parent
      const auto found = counted_.find(affected);
      if (found != counted_.end() && std::exchange(found->second.has_tasks, {}))
        schedule_placement();
    }
  }
  if (!file.empty()) return;
  if (!cgroup.selected) return removed(cgroup);
  const auto [entry, is_new] = counted_.try_emplace(&cgroup, *this, cgroup);
  if (is_new) schedule_placement();
  opener_.follow(entry->second);
}

void CgroupBackend::removed(const Cgroup& cgroup) {
  const auto found = counted_.find(&cgroup);
  if (found == counted_.end()) return;
  opener_.remove(found->second);
  counted_.erase(found);
  schedule_placement();
}

void CgroupBackend::apply_layout() {
  CpuGroups cpu_groups;
  if (kinds_.contains(PmuKind::software))
    cpu_groups = context_.layout.cpu_groups(PmuKind::software);
  software_groups_ = CpuGroupList(cpu_groups);
  std::set<Slot> slots;
  if (kinds_.contains(PmuKind::core)) {
    for (const auto& cpu_group : context_.layout.cpu_groups(PmuKind::core)) {
      cpu_groups.push_back(cpu_group);
      slots.insert(cpu_group->slots.begin(), cpu_group->slots.end());
    }
  }
  slots.erase(kNoSlot);
  all_groups_ = CpuGroupList(cpu_groups);
  hardware_slots_.assign(slots.begin(), slots.end());
  if (!hardware_slots_.empty()) place();
  for (auto& [cgroup, counted] : counted_) {
    counted.keep_only(counted.wanted(), Reach::all);
    opener_.enqueue(counted, Reach::all);
  }
}

// Discards the cached has_tasks values, because tasks can be created in a cgroup, or exit, without
// a write to any cgroup file.
void CgroupBackend::read() {
  bool depends_on_tasks = false;
  for (auto& [cgroup, counted] : counted_)
    depends_on_tasks |= std::exchange(counted.has_tasks, {}).has_value();
  if (depends_on_tasks) schedule_placement();
}

bool CgroupBackend::has_tasks(const Cgroup& cgroup) {
  std::optional<bool>& known = counted_.at(&cgroup).has_tasks;
  if (!known) {
    const auto tasks = context_.host.files.once(cgroup, Controller::perf_event, "cgroup.procs");
    known = tasks && !trim(*tasks).empty();
  }
  return *known;
}

void CgroupBackend::schedule_placement() {
  if (!hardware_slots_.empty()) opener_.before_opening([this] { place(); });
}

void CgroupBackend::place() {
  place_hardware_events(
      context_.host.tree.root(), [this](const Cgroup& cgroup) { return has_tasks(cgroup); },
      [this](const Cgroup& cgroup, Placement placement) {
        Counted& counted = counted_.at(&cgroup);
        if (counted.placement == placement) return;
        if (counted.placement == Placement::own)
          counted.keep_only(software_groups_, Reach::housekeeping);
        counted.placement = placement;
        opener_.enqueue(counted);
      });
}

}  // namespace cgmeter
