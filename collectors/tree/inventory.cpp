#include "collectors/tree/inventory.h"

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
      naming_(settings, mount_table_, loop, faults, *this),
      origins_(settings.memory.carried_totals),
      context_{settings, tree_, files_, mount_table_, loop, descriptors, faults} {}

void Inventory::start() {
  tree_.start();
  if (wanted_) refresh_names();
}

void Inventory::select(const Selection& selection) {
  selector_ = Selector(selection);
  tree_.expect_missed_changes();  // in the directories that get a watch now
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    set_selected(cgroup, selector_.selects(*cgroup.identity));
  });
  for (const Cgroup* cgroup : lingering_.list()) {
    tree_.set_selected(*cgroup, selector_.selects(*cgroup->identity));
  }
}

std::vector<const Cgroup*> Inventory::begin_reading() {
  tree_.catch_up();
  refresh_names();
  std::vector<const Cgroup*> cgroups;
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    if (cgroup.selected && (every_instance_ || !naming_.awaits_name(cgroup)))
      cgroups.push_back(&cgroup);
  });
  for (const Cgroup* cgroup : lingering_.list()) {
    if (cgroup->selected) cgroups.push_back(cgroup);
  }
  for (const auto& cgroup : evicted_) cgroups.push_back(cgroup.get());
  sparing_ = true;
  tree_.mark_read();
  return cgroups;
}

std::vector<Subject> Inventory::subjects_of(const std::vector<const Cgroup*>& cgroups) {
  const Workloads::Chosen& workloads = workloads_.choose(tree_.root());
  std::vector<Subject> subjects;
  subjects.reserve(cgroups.size() + 1);  // a Reading adds the machine
  for (const Cgroup* cgroup : cgroups) {
    subjects.push_back(
        {cgroup->identity, cgroup->removed, workloads.contains(cgroup), {}, origins_.of(*cgroup)});
  }
  return subjects;
}

void Inventory::end_reading() {
  for (const auto& cgroup : std::exchange(evicted_, {})) forget(*cgroup);
  forget_spared();
}

void Inventory::added(const Cgroup& cgroup) {
  lingering_.evict(cgroup.id);  // two cgroups must not share their labels
  const bool unwanted =
      wanted_ && cgroup.role.kind == CgroupRole::plain && !wanted_(*cgroup.identity);
  tree_.set_selected(cgroup, !unwanted && selector_.selects(*cgroup.identity));
  for (CgroupObserver* observer : observers_) observer->added(cgroup);
}

void Inventory::changed(const Cgroup& cgroup, std::string_view file) {
  for (CgroupObserver* observer : observers_) observer->changed(cgroup, file);
}

void Inventory::named(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->named(cgroup);
}

void Inventory::removed(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->removed(cgroup);
}

void Inventory::forget(const Cgroup& cgroup) {
  for (CgroupObserver* observer : observers_) observer->forget(cgroup);
}

void Inventory::linger(CgroupTree::Owner cgroup) {
  // The id and the labels are also in its identity, in queues and in the encoders' caches.
  constexpr size_t kFixedBytes = 3072;
  size_t bytes = kFixedBytes + 5 * cgroup->id.size() + 4 * cgroup->identity->labels.key().size();
  if (cgroup->container) bytes += cgroup->container->unexported_labels.key().size();
  for (const CgroupObserver* observer : observers_) bytes += observer->lingering_bytes(*cgroup);
  lingering_.add(std::move(cgroup), bytes);
}

void Inventory::evicted(Lingering::Owner cgroup) {
  constexpr size_t kMaxUnread = 65536;  // in case the reader is blocked
  if (sparing_) return spared_.push_back(std::move(cgroup));
  if (!every_instance_ || !cgroup->selected || evicted_.size() == kMaxUnread)
    return forget(*cgroup);
  evicted_.push_back(std::move(cgroup));
}

void Inventory::forget_spared() {
  sparing_ = false;
  for (auto& cgroup : std::exchange(spared_, {})) evicted(std::move(cgroup));
}

void Inventory::refresh_names() {
  std::vector<const Cgroup*> cgroups;
  for_each_cgroup(tree_.root(), [&](const Cgroup& cgroup) {
    if (cgroup.role.kind != CgroupRole::plain) cgroups.push_back(&cgroup);
  });
  sparing_ = true;
  for (auto cgroup = cgroups.rbegin(); cgroup != cgroups.rend(); ++cgroup) {
    if (!(*cgroup)->removed) naming_.refresh(**cgroup);
    if (!wanted_) context_.keep_up();  // or it would open counters before the narrowing below
  }
  forget_spared();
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
