#include "collectors/tree/tree.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/tree/creation_time.h"
#include "metrics/labels.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kShortestRescanPause{1};
/// Every scrape rescans too, so the rescans between scrapes need only about 1% of a core.
constexpr int kRescanPrice = 4;

size_t escaped_size_of(const std::string& id) {
  return escaped_size(to_valid_utf8(id));
}

/// How much a cgroup counts toward --cgroup.max-tracked.
size_t weight_of(const std::string& id) {
  return 1 + escaped_size_of(id) / CgroupTree::kIdBytesPerWeight;
}

/// A directory has two links, and one more for each subdirectory. Returns 0 on error.
size_t link_count(const Hierarchy& hierarchy, const Cgroup& cgroup) {
  struct stat status {};
  if (::fstatat(hierarchy.root.get(), cgroup.relative_path(), &status, 0) != 0) return 0;
  return status.st_nlink;
}

bool means_removed(int error) {
  return error == ENOENT || error == ENODEV || error == ENOTDIR;
}

}  // namespace

CgroupTree::CgroupTree(const Mounts& mounts, const Settings& settings, EventLoop& loop,
                       Faults& faults, CgroupObserver& observer,
                       std::function<void(Owner)> on_removed)
    : mounts_(mounts),
      faults_(faults),
      max_tracked_(settings.cgroups.max_tracked),
      observer_(observer),
      on_removed_(std::move(on_removed)),
      boot_time_(read_boot_time(settings.paths.procfs)),
      watches_(mounts, loop, [this] { read_notifications(); }),
      storms_(loop, faults, [this](const std::string& id) { sync_subtree(id); }),
      rescans_(loop.cpu_budget(), {}, kRescanPrice),
      rescan_timer_(loop, [this] { rescan_within_budget(); }) {}

void CgroupTree::start() {
  start_watches();
  finish_adding(root_, look_up(root_.id).value_or(Inodes{}));
  sync_children(root_, Descend::where_new);
  started_ = true;
}

void CgroupTree::catch_up() {
  read_notifications();
  if (needs_rescan_) return rescan();
  for (const std::string& id : storms_.muted(Storms::children)) sync_subtree(id);
  probe_unwatched_leaves();
}

const Cgroup* CgroupTree::find(std::string_view id) const {
  const Cgroup* cgroup = &root_;
  while (!id.empty()) {
    const auto [name, rest] = split_once(id, '/');
    id = rest;
    if (name.empty()) continue;
    const auto child = cgroup->children.find(name);
    if (child == cgroup->children.end()) return nullptr;
    cgroup = child->second.get();
  }
  return cgroup;
}

size_t CgroupTree::skipped() const {
  size_t skipped = 0;
  for (const Cgroup* parent : incomplete_) {
    size_t links = 0;
    for (const Hierarchy& hierarchy : mounts_.hierarchies()) {
      links = std::max(links, link_count(hierarchy, *parent));
    }
    skipped += links - std::min(links, 2 + parent->children.size());
  }
  return skipped;
}

void CgroupTree::subscribe(const Cgroup& cgroup, Controller controller, std::string_view file) {
  const auto index = mounts_.index_of(controller);
  if (!index || !cgroup.directories.at(*index).watches_writes) return;
  const auto error = watches_.pin(cgroup, *index, file);
  if (error && !means_removed(error->code)) faults_.count(Fault::inotify, *error);
}

bool CgroupTree::set_selected(const Cgroup& cgroup, bool selected) {
  const bool differs = std::exchange(edit(cgroup).selected, selected) != selected;
  return (!cgroup.removed && rewatch(cgroup)) || differs;
}

void CgroupTree::set_container(const Cgroup& cgroup, std::shared_ptr<const Container> container,
                               const std::vector<std::string>& dropped_labels) {
  edit(cgroup).container = std::move(container);
  edit(cgroup).identity = make_identity(cgroup, dropped_labels);
}

void CgroupTree::finish_adding(Cgroup& cgroup, const Inodes& inodes) {
  cgroup.instance = ++instances_;
  cgroup.role = classify_cgroup(cgroup.id);
  cgroup.workload = classify_workload(cgroup.id);
  cgroup.found_at_start = !started_;
  attach(cgroup, inodes);
  cgroup.created = creation_time(cgroup, mounts_, boot_time_);
  cgroup.identity = make_identity(cgroup);
  observer_.added(cgroup);
  rewatch(cgroup);
}

void CgroupTree::start_watches() {
  if (const auto error = watches_.start()) rescan_soon(*error);
}

void CgroupTree::read_notifications() {
  constexpr int kMaxBatches = 64;  // drains a full queue, but ends even if events keep coming
  for (int batches = 0; batches < kMaxBatches; ++batches) {
    const Inotify::Batch batch = watches_.take();
    handle(batch);
    if (!batch.has_more) return;
  }
}

void CgroupTree::handle(const Inotify::Batch& batch) {
  // On v1 each hierarchy reports the same cgroup, and one sync_child() covers them all.
  std::set<std::string> synced;
  for (const Inotify::Event& event : batch.events) {
    const Cgroup* cgroup = watches_.cgroup_of(event.watch);
    if (cgroup == nullptr) continue;
    const std::string child = event.subdirectory ? join_path(cgroup->id, event.name) : "";
    if (event.subdirectory && !synced.insert(child).second) continue;
    // A muted child's events arrive through the parent's watch. Charge them to the parent, so that
    // the parent is muted too if they continue.
    const bool is_for_child = event.subdirectory && !storms_.is_muted(Storms::children, child);
    storms_.begin(event.subdirectory ? Storms::children : Storms::writes,
                  is_for_child ? child : cgroup->id);
    if (watches_.cgroup_of(event.watch) != cgroup) continue;  // muted just now
    if (!event.subdirectory) {
      if (event.name == "cgroup.subtree_control") storms_.count_cgroups(cgroup->children.size());
      observer_.changed(*cgroup, event.name);
    } else if (!storms_.is_muted(Storms::children, child)) {
      sync_child(*cgroup, event.name, Descend::where_new);
      watch_as_parent(*cgroup);
    }
    storms_.end(tracked_);
  }
  if (batch.lost) {
    rescan_soon({EOVERFLOW, "inotify's queue overflowed", "raise fs.inotify.max_queued_events"});
    writes_missed_ = true;
    rescan_timer_.arm({});
  }
}

void CgroupTree::sync_subtree(const std::string& id) {
  const size_t slash = id.rfind('/');
  if (id == root_.id) {
    if (rewatch(root_)) observer_.changed(root_, {});
    sync_children(root_, Descend::everywhere);
  } else if (const Cgroup* parent = find(std::string_view(id).substr(0, slash))) {
    sync_child(*parent, id.substr(slash + 1), Descend::everywhere);
  }
}

// A leaf may have gained a child in a hierarchy where the leaf has no watch. Checks every leaf that
// was refused a watch, and kProbes of the other directories in each call.
void CgroupTree::probe_unwatched_leaves() {
  constexpr size_t kProbes = 256;
  std::set<std::string> parents;
  const auto probe = [&](const Cgroup& leaf, size_t hierarchy) {
    if (link_count(mounts_.hierarchies()[hierarchy], leaf) > 2) parents.insert(leaf.id);
  };
  std::vector<std::pair<const Cgroup*, size_t>> unwatched;
  for_each_cgroup(root_, [&](const Cgroup& cgroup) {
    for (size_t i = 0; cgroup.children.empty() && i < mounts_.hierarchies().size(); ++i) {
      const Cgroup::Directory& directory = cgroup.directories.at(i);
      if (directory.inode == 0 || directory.watch >= 0) continue;
      if (!needs_writes(cgroup, i) || storms_.is_muted(Storms::children, cgroup.id)) {
        unwatched.emplace_back(&cgroup, i);
        continue;
      }
      if (watches_.has_room(Watches::Priority::low)) rewatch(cgroup);
      probe(cgroup, i);
    }
  });
  for (size_t probes = 0; probes < std::min(kProbes, unwatched.size()); ++probes) {
    const auto& [leaf, hierarchy] = unwatched[next_probe_++ % unwatched.size()];
    probe(*leaf, hierarchy);
  }
  for (const std::string& id : parents) sync_subtree(id);
}

void CgroupTree::rescan_within_budget() {
  if (rescans_.is_exhausted()) return rescan_timer_.arm(rescans_.pause());
  const CpuMeter meter(&rescans_);
  rescan();
}

void CgroupTree::rescan() {
  rescan_timer_.cancel();
  needs_rescan_ = false;
  start_watches();
  const auto inodes = look_up(root_.id);
  if (inodes && attach(root_, *inodes)) observer_.changed(root_, {});
  sync_children(root_, Descend::everywhere);
  if (std::exchange(writes_missed_, false)) {
    for_each_cgroup(root_, [&](const Cgroup& cgroup) { observer_.changed(cgroup, {}); });
  }
  if (weight_ < max_tracked_ && incomplete_.empty()) fair_queue_.reset();
}

void CgroupTree::rescan_soon(const Error& why) {
  if (!needs_rescan_)
    faults_.report(Fault::discovery, {why.code, why.text() + ". Rescanning for cgroups"});
  needs_rescan_ = true;
  rescan_timer_.arm(kShortestRescanPause);
}

void CgroupTree::sync_children(const Cgroup& parent, Descend descend) {
  std::set<std::string> names;
  for (size_t i = 0; i < mounts_.hierarchies().size(); ++i) {
    if (parent.directories.at(i).inode == 0) continue;
    const Hierarchy& hierarchy = mounts_.hierarchies()[i];
    // Without subdirectories there is no need to list its dozens of files.
    if (hierarchy.real && link_count(hierarchy, parent) == 2) continue;
    const auto listed =
        list_directory(parent.relative_path(), Entries::directories, hierarchy.root.get());
    if (listed) {
      names.insert(listed->begin(), listed->end());
    } else if (!means_removed(listed.error().code)) {
      rescan_soon({listed.error().code, "can't list cgroup " + listed.error().message});
    }
  }
  // Removed children come first, because a renamed directory must release its watch.
  std::vector<std::string> order;
  for (const auto& [name, child] : parent.children) {
    if (!names.contains(name)) order.push_back(name);
  }
  order.insert(order.end(), names.begin(), names.end());
  incomplete_.erase(&parent);
  for (const std::string& name : order) sync_child(parent, name, descend);
  watch_as_parent(parent);
}

void CgroupTree::watch_as_parent(const Cgroup& cgroup) {
  if (!rewatch(cgroup)) return;
  observer_.changed(cgroup, {});
  sync_children(cgroup, Descend::where_new);
}

void CgroupTree::sync_child(const Cgroup& parent, const std::string& name, Descend descend) {
  std::string id = join_path(parent.id, name);
  const size_t weight = weight_of(id);
  if (parent.depth == kMaxDepth || escaped_size_of(id) > kMaxIdBytes) {
    incomplete_.insert(&parent);
    if (!std::exchange(path_limit_reported_, true)) {
      faults_.report(Fault::cgroup_limit,
                     {ENAMETOOLONG,
                      fmt::format("leaving out cgroups deeper than {} levels or with an id of more "
                                  "than {} bytes, such as {:.200}",
                                  kMaxDepth, kMaxIdBytes, printable(id))});
    }
    return;
  }
  // When flooded with cgroups, skip the lookup for those that won't fit: it would take seconds.
  if (fair_queue_ && weight_ + weight > max_tracked_ && incomplete_.contains(&parent) &&
      !parent.children.contains(name) && victim_for(id, weight) == nullptr) {
    return;
  }
  storms_.count_cgroups(1);
  const auto inodes = look_up(id);
  if (!inodes) return;

  if (const auto known = parent.children.find(name); known != parent.children.end()) {
    const Cgroup& cgroup = *known->second;
    const bool survives = !std::equal(
        inodes->begin(), inodes->end(), cgroup.directories.begin(),
        [](uint64_t inode, const auto& old) { return inode == 0 || inode != old.inode; });
    if (survives) {
      const bool changed = attach(cgroup, *inodes);
      if (changed) observer_.changed(cgroup, {});
      if (changed || descend == Descend::everywhere) sync_children(cgroup, descend);
      return;
    }
    remove(cgroup);
    if (!incomplete_.empty()) rescan_timer_.arm(kShortestRescanPause);
  }
  if (*inodes == Inodes{} || !make_room_for(id, weight, parent)) return;

  Cgroup& cgroup =
      edit(*edit(parent).children.emplace(name, std::make_unique<Cgroup>()).first->second);
  cgroup.id = std::move(id);
  cgroup.parent = &parent;
  cgroup.depth = parent.depth + 1;

  if (++tracked_ > most_tracked_) storms_.skip_charge();
  most_tracked_ = std::max(most_tracked_, tracked_);
  weight_ += weight;
  if (fair_queue_) fair_queue_->set(cgroup, FairQueue::State::holding, weight);
  finish_adding(cgroup, *inodes);
  sync_children(cgroup, descend);  // `mkdir -p` may have added children before the watch
}

std::optional<CgroupTree::Inodes> CgroupTree::look_up(const std::string& id) {
  Inodes inodes{};
  for (size_t i = 0; i < mounts_.hierarchies().size(); ++i) {
    struct stat status {};
    if (::fstatat(mounts_.hierarchies()[i].root.get(), id.c_str() + 1, &status,
                  AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0) {
      if (S_ISDIR(status.st_mode)) inodes.at(i) = status.st_ino;
    } else if (const int error = errno; !means_removed(error)) {
      rescan_soon(system_error(error, "can't look up cgroup " + id));
      return std::nullopt;
    }
  }
  return inodes;
}

bool CgroupTree::attach(const Cgroup& cgroup, const Inodes& inodes) {
  bool changed = false;
  for (size_t i = 0; i < mounts_.hierarchies().size(); ++i) {
    Cgroup::Directory& directory = edit(cgroup).directories.at(i);
    if (directory.inode != inodes.at(i)) {
      watches_.unwatch(cgroup, i, directory);
      directory.inode = inodes.at(i);
      if (directory.inode != 0) directory.latest_inode = directory.inode;
      changed = true;
      // The kernel numbers a hierarchy's directories in the order of their creation.
      const bool is_old = directory.inode != 0 && directory.inode <= highest_read_.at(i);
      if (is_old && mounts_.hierarchies()[i].real) ++edit(cgroup).old_directories;
      highest_seen_.at(i) = std::max(highest_seen_.at(i), directory.inode);
    }
  }
  // A new cgroup is watched once it is known whether it is selected, which decides its priority.
  return (cgroup.identity && rewatch(cgroup)) || changed;
}

bool CgroupTree::rewatch(const Cgroup& cgroup) {
  const bool is_muted = storms_.is_muted(Storms::children, cgroup.id);
  const bool writes_unmuted = !storms_.is_muted(Storms::writes, cgroup.id);
  bool watch_extended = false;
  for (size_t i = 0; watches_.started() && i < mounts_.hierarchies().size(); ++i) {
    Cgroup::Directory& directory = edit(cgroup).directories.at(i);
    if (is_muted) watches_.unwatch(cgroup, i, directory);
    if (is_muted || directory.inode == 0) continue;
    const bool is_new = directory.watch < 0;
    const bool writes = needs_writes(cgroup, i) && writes_unmuted;
    if (is_new ? cgroup.children.empty() && !needs_writes(cgroup, i)
               : writes == directory.watches_writes)
      continue;
    const bool matters = cgroup.selected || !cgroup.children.empty();
    const auto error = watches_.watch(cgroup, i, directory, writes,
                                      matters ? Watches::Priority::high : Watches::Priority::low);
    if (error && is_new && !matters && !watches_.has_room(Watches::Priority::low)) {
      faults_.count(Fault::inotify, *error);  // probe_unwatched_leaves() is cheaper than a rescan
    } else if (error && !means_removed(error->code)) {
      rescan_soon(*error);
    }
    watch_extended |= !error && (is_new || writes);
  }
  return watch_extended;
}

// Writes are watched in the perf_event hierarchy, to see tasks move. For exported cgroups they are
// also watched where the limits and the *.events files are.
bool CgroupTree::needs_writes(const Cgroup& cgroup, size_t hierarchy) const {
  const auto is = [&](Controller controller) { return mounts_.index_of(controller) == hierarchy; };
  const bool has_limits = is(Controller::cpu) || is(Controller::memory) || is(Controller::unified);
  if (!mounts_.hierarchies()[hierarchy].real || is(Controller::perf_event)) return true;
  if (has_limits && (cgroup.selected || owner_of(cgroup).selected)) return true;
  const auto perf = mounts_.index_of(Controller::perf_event);
  return !perf || cgroup.directories.at(*perf).inode == 0;
}

const Cgroup* CgroupTree::victim_for(const std::string& id, size_t weight) const {
  return fair_queue_->victim_for(id, weight, weight_ + weight - max_tracked_);
}

bool CgroupTree::make_room_for(const std::string& id, size_t weight, const Cgroup& parent) {
  while (weight_ + weight > max_tracked_) {
    if (!fair_queue_) {
      faults_.report(
          Fault::cgroup_limit,
          {0,
           fmt::format("leaving out cgroups of the largest subtree, as there are more than {}",
                       max_tracked_),
           "Raise --cgroup.max-tracked"});
      FairQueue& queue = fair_queue_.emplace();
      for_each_cgroup(root_, [&](const Cgroup& cgroup) {
        queue.set(cgroup, FairQueue::State::holding, weight_of(cgroup.id));
      });
    }
    const Cgroup* victim = victim_for(id, weight);
    incomplete_.insert(victim != nullptr ? victim->parent : &parent);
    if (victim == nullptr) return false;
    remove(*victim);
  }
  return true;
}

void CgroupTree::remove(const Cgroup& cgroup) {
  while (!cgroup.children.empty()) remove(*cgroup.children.begin()->second);
  for (size_t i = 0; i < mounts_.hierarchies().size(); ++i)
    watches_.unwatch(cgroup, i, edit(cgroup).directories.at(i));
  storms_.count_cgroups(1);
  incomplete_.erase(&cgroup);
  --tracked_;
  weight_ -= weight_of(cgroup.id);
  if (fair_queue_) fair_queue_->set(cgroup, FairQueue::State::absent);
  auto entry = edit(*cgroup.parent).children.extract(cgroup.id.substr(cgroup.id.rfind('/') + 1));
  edit(cgroup).removed = true;
  edit(cgroup).removal_time = std::chrono::system_clock::now();
  observer_.removed(cgroup);
  edit(cgroup).parent = nullptr;
  on_removed_(std::move(entry.mapped()));
}

}  // namespace cgmeter
