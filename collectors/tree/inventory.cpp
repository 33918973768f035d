#include "collectors/tree/inventory.h"

#include <algorithm>

namespace cgmeter {

Inventory::Inventory(const Settings& settings, EventLoop& loop, DescriptorPool& descriptors,
                     Faults& faults)
    : mounts_(Mounts::find(settings.paths).or_throw()),
      mount_table_(settings.paths),
      selector_(settings.selection),
      files_(mounts_, descriptors, settings.cgroups.kept_files, faults),
      tree_(mounts_, settings, loop, faults, *this,
            [this](CgroupTree::Owner cgroup) { linger(std::move(cgroup)); }),
      lingering_(loop, faults, settings.cgroups.linger, settings.memory.lingering,
                 [this](Lingering::Owner cgroup) { evicted(std::move(cgroup)); }),
      naming_(settings, mount_table_, loop, faults, observers_),
      continuity_(tree_, observers_, settings.memory.carried_totals),
      context_{settings, tree_,        selector_, observers_,  continuity_,
               files_,   mount_table_, loop,      descriptors, faults} {
  // These observers are notified before the collectors, which need the file cache, the names and
  // the final counts to be up to date.
  observers_.add(files_);
  observers_.add(naming_);
  observers_.add(workloads_);
  observers_.add(final_counts_);
}

void Inventory::report_every_instance() {
  every_instance_ = true;
  continuity_.disable_carry_over();
}

void Inventory::start() {
  tree_.start();
  if (wanted_) refresh_names();
}

void Inventory::select(const Selection& selection) {
  selector_ = Selector(selection);
  tree_.expect_missed_changes();  // in directories that were unwatched until this call
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    set_selected(cgroup, selector_.selects(*cgroup.identity));
  });
  for (const Cgroup* cgroup : lingering_.list()) {
    tree_.set_selected(*cgroup, selector_.selects(*cgroup->identity));
  }
}

void Inventory::catch_up() {
  tree_.catch_up();
  refresh_names();
}

std::vector<const Cgroup*> Inventory::begin_reading() {
  catch_up();
  std::vector<const Cgroup*> cgroups;
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    if (cgroup.selected && (every_instance_ || !naming_.awaits_name(cgroup)))
      cgroups.push_back(&cgroup);
  });
  for (const Cgroup* cgroup : lingering_.list()) {
    if (cgroup->selected) cgroups.push_back(cgroup);
  }
  for (const auto& cgroup : unread_) cgroups.push_back(cgroup.get());
  defers_evictions_ = true;
  tree_.mark_read();
  return cgroups;
}

std::vector<Subject> Inventory::subjects_of(const std::vector<const Cgroup*>& cgroups) {
  const Workloads::Chosen& workloads = workloads_.choose(tree_.root());
  std::vector<Subject> subjects;
  subjects.reserve(cgroups.size() + 1);  // a Reading adds the machine
  for (const Cgroup* cgroup : cgroups) {
    subjects.push_back({cgroup->identity, cgroup->removed, workloads.contains(cgroup)});
    subjects.back().has_unread_child = std::ranges::any_of(
        cgroup->children, [](const auto& child) { return !child.second->selected; });
  }
  return subjects;
}

void Inventory::end_reading() {
  for (const auto& cgroup : std::exchange(unread_, {})) forget(*cgroup);
  run_deferred_evictions();
}

void Inventory::added(const Cgroup& cgroup) {
  lingering_.evict(cgroup.id);  // two cgroups must not share their labels
  const bool unwanted =
      wanted_ && cgroup.role.kind == CgroupRole::plain && !wanted_(*cgroup.identity);
  tree_.set_selected(cgroup, !unwanted && selector_.selects(*cgroup.identity));
  observers_.added(cgroup);
}

void Inventory::changed(const Cgroup& cgroup, std::string_view file) {
  observers_.changed(cgroup, file);
}

void Inventory::removed(const Cgroup& cgroup) {
  observers_.removed(cgroup);
}

void Inventory::forget(const Cgroup& cgroup) {
  Reading last({{cgroup.identity}});
  if (cgroup.selected) final_counts_.add_all_samples({cgroup, last, 0});
  continuity_.retire(cgroup, last);
  observers_.forget(cgroup);
}

void Inventory::linger(CgroupTree::Owner cgroup) {
  // An estimate. The factors stand for the copies of the id and the labels in the Identity, in
  // queues and in the encoders' caches.
  constexpr size_t kFixedBytes = 3072;
  size_t bytes = kFixedBytes + 5 * cgroup->id.size() + 4 * cgroup->identity->labels.key().size();
  if (cgroup->container) bytes += cgroup->container->unexported_labels.key().size();
  bytes += observers_.lingering_bytes(*cgroup);
  lingering_.add(std::move(cgroup), bytes);
}

void Inventory::evicted(Lingering::Owner cgroup) {
  // Bounds unread_ in case the consumer of readings is blocked. Beyond this limit, an evicted
  // cgroup loses its last counts.
  constexpr size_t kMaxUnread = 65536;
  if (defers_evictions_) return deferred_evictions_.push_back(std::move(cgroup));
  if (!every_instance_ || !cgroup->selected || unread_.size() == kMaxUnread) return forget(*cgroup);
  unread_.push_back(std::move(cgroup));
}

void Inventory::run_deferred_evictions() {
  defers_evictions_ = false;
  for (auto& cgroup : std::exchange(deferred_evictions_, {})) evicted(std::move(cgroup));
}

void Inventory::refresh_names() {
  std::vector<const Cgroup*> cgroups;
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    if (cgroup.role.kind != CgroupRole::plain) cgroups.push_back(&cgroup);
  });
  defers_evictions_ = true;
  for (auto cgroup = cgroups.rbegin(); cgroup != cgroups.rend(); ++cgroup) {
    if (!(*cgroup)->removed) naming_.refresh(**cgroup);
    // with wanted_, run_urgent_work() would open perf events for cgroups that are deselected below.
    if (!wanted_) context_.run_urgent_work();
  }
  run_deferred_evictions();
  if (!wanted_) return;
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    if (cgroup.selected && !naming_.awaits_name(cgroup))
      set_selected(cgroup, wanted_(*cgroup.identity));
  });
}

void Inventory::set_selected(const Cgroup& cgroup, bool selected) {
  if (tree_.set_selected(cgroup, selected)) changed(cgroup, {});
}

}  // namespace cgmeter
