#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>

#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/tree/fair_queue.h"
#include "collectors/tree/observers.h"
#include "collectors/tree/storms.h"
#include "collectors/tree/watches.h"

namespace cgmeter {

/// The host's cgroups, kept up to date by inotify, and by rescanning where inotify fails.
///
/// An inotify event only says which path to check. Comparing that path's inodes with the known
/// inodes shows what was created or removed.
class CgroupTree {
 public:
  static constexpr size_t kMaxDepth = 32;
  static constexpr size_t kMaxIdBytes = 2048;  ///< measured as an escaped label value
  /// A cgroup counts as 1 toward --cgroup.max-tracked, plus 1 for each this many bytes of its id,
  /// because every sample repeats the id. That count is the cgroup's "weight".
  static constexpr size_t kIdBytesPerWeight = 256;

  using Owner = std::unique_ptr<const Cgroup>;

  /// `on_removed` receives each removed cgroup, after the observer has been notified.
  CgroupTree(const Mounts& mounts, const Settings& settings, EventLoop& loop, Faults& faults,
             CgroupObserver& observer, std::function<void(Owner)> on_removed);

  /// Finds the cgroups that exist, and tracks changes from then on.
  void start();
  /// For a daemon: see Storms.
  void mute_storms() { storms_.enable(); }
  /// Processes all pending changes.
  void catch_up();
  /// Makes the next catch_up() rescan the whole tree.
  void expect_missed_changes() { needs_rescan_ = true; }
  /// Records that a reading includes the cgroups that exist at this point. See
  /// Cgroup::old_directories.
  void mark_read() { highest_read_ = highest_seen_; }

  const Cgroup& root() const { return root_; }
  /// Null if no tracked cgroup has that id.
  const Cgroup* find(std::string_view id) const;
  size_t tracked() const { return tracked_; }
  /// The number of cgroups that are untracked because of a limit. Their descendants are untracked
  /// too, but are not included in the number.
  size_t skipped() const;

  /// Notifies the observer when the kernel changes a file, such as memory.events. The subscription
  /// lasts as long as the cgroup's directory, and repeating the call is harmless.
  void subscribe(const Cgroup& cgroup, Controller controller, std::string_view file);

 private:
  using Inodes = std::array<uint64_t, kControllerCount>;
  enum class Descend { where_new, everywhere };

  /// Inventory calls set_selected(), and Naming calls set_container().
  friend class Inventory;
  friend class Naming;
  /// Returns whether the call has changed Cgroup::selected or extended the cgroup's inotify
  /// watches.
  bool set_selected(const Cgroup& cgroup, bool selected);
  static void set_container(const Cgroup& cgroup, std::shared_ptr<const Container> container,
                            const std::vector<std::string>& dropped_labels);
  /// The only way to modify a Cgroup. The cast is sound because the tree never creates a const
  /// Cgroup object.
  static Cgroup& edit(const Cgroup& cgroup) { return const_cast<Cgroup&>(cgroup); }

  /// Completes a new cgroup whose id and place in the tree are set, and notifies the observer.
  void finish_adding(Cgroup& cgroup, const Inodes& inodes);
  void start_watches();
  void read_notifications();
  void handle(const Inotify::Batch& batch);
  void sync_subtree(const std::string& id);
  void probe_unwatched_leaves();
  void rescan_within_budget();
  void rescan();
  void rescan_soon(const Error& why);
  void sync_children(const Cgroup& parent, Descend descend);
  void sync_child(const Cgroup& parent, const std::string& name, Descend descend);
  std::optional<Inodes> look_up(const std::string& id);
  /// Returns whether any directory is new, or newly watched.
  bool attach(const Cgroup& cgroup, const Inodes& inodes);
  /// Adds, changes or removes the cgroup's inotify watches as needed. Returns whether a watch is
  /// new or has begun to report writes, in which case earlier changes may have been missed.
  bool rewatch(const Cgroup& cgroup);
  /// For a cgroup that may just have got its first child: adds the watches that a parent needs, and
  /// finds the children that were created before those watches.
  void watch_as_parent(const Cgroup& cgroup);
  bool needs_writes(const Cgroup& cgroup, size_t hierarchy) const;
  const Cgroup* victim_for(const std::string& id, size_t weight) const;
  bool make_room_for(const std::string& id, size_t weight, const Cgroup& parent);
  void remove(const Cgroup& cgroup);

  const Mounts& mounts_;
  Faults& faults_;
  size_t max_tracked_;
  CgroupObserver& observer_;
  std::function<void(Owner)> on_removed_;
  uint64_t boot_time_;  // seconds since 1970
  uint64_t instances_ = 0;
  Inodes highest_seen_{};
  Inodes highest_read_{};  // highest_seen_ as of the latest mark_read()

  Cgroup root_{.id = "/"};
  size_t tracked_ = 1;
  size_t weight_ = 1;
  std::optional<FairQueue> fair_queue_;  // exists only while the tree is at max_tracked_
  bool started_ = false;
  Watches watches_;
  Storms storms_;
  size_t most_tracked_ = 1;
  size_t next_probe_ = 0;  // round-robin index into the unwatched directories of leaves
  std::set<const Cgroup*> incomplete_;  // parents with excluded children
  bool needs_rescan_ = false;           // inotify has missed changes, or may miss them
  bool writes_missed_ = false;          // inotify lost events; the observer has not been told yet
  bool path_limit_reported_ = false;
  CpuAccount rescans_;
  Timer rescan_timer_;
};

}  // namespace cgmeter
