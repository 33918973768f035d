#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/kernel/inotify.h"
#include "collectors/tree/cgroup.h"
#include "collectors/tree/fair_queue.h"

namespace cgmeter {

/// The host's cgroups, kept current by inotify, and by rescanning where that fails.
///
/// A notification is only a hint where to look: the inodes found there decide what came and went.
class CgroupTree {
 public:
  static constexpr size_t kMaxDepth = 32;
  static constexpr size_t kMaxIdBytes = 2048;  ///< as a label's value, with its escapes
  /// A cgroup weighs one more for each so many bytes, as its id is in every one of its samples.
  static constexpr size_t kIdBytesPerWeight = 256;

  using Owner = std::unique_ptr<const Cgroup>;

  /// `on_removed` receives each removed cgroup, after the observer has been notified.
  CgroupTree(const Mounts& mounts, const Settings& settings, EventLoop& loop, Faults& faults,
             CgroupObserver& observer, std::function<void(Owner)> on_removed);

  /// Finds the cgroups that exist, and follows them from then on.
  void start();
  /// Takes in every change that has happened by now.
  void catch_up();

  const Cgroup& root() const { return root_; }
  /// Null if no tracked cgroup has that id.
  const Cgroup* find(std::string_view id) const;
  size_t tracked() const { return tracked_; }
  /// Cgroups left out, with all below them, for being past a limit.
  size_t skipped() const;

  /// Has the kernel's own changes to a file, such as memory.events, reported to the observer.
  /// Lasts as long as the cgroup's directory; asking again is harmless.
  void subscribe(const Cgroup& cgroup, Controller controller, std::string_view file);

  /// These two notify nobody.
  static void set_selected(const Cgroup& cgroup, bool selected) {
    edit(cgroup).selected = selected;
  }
  static void set_container(const Cgroup& cgroup, std::shared_ptr<const Container> container);

 private:
  using Inodes = std::array<uint64_t, kControllerCount>;
  enum class Descend { where_new, everywhere };

  /// The only way to write a cgroup. It is sound because the tree creates none as const.
  static Cgroup& edit(const Cgroup& cgroup) { return const_cast<Cgroup&>(cgroup); }

  /// Completes a new cgroup whose id and place in the tree are set, and notifies the observer.
  void finish_adding(Cgroup& cgroup, const Inodes& inodes);
  void start_inotify();
  void read_notifications();
  void rescan();
  void rescan_soon(const Error& why);
  void sync_children(const Cgroup& parent, Descend descend);
  void sync_child(const Cgroup& parent, const std::string& name, Descend descend);
  std::optional<Inodes> look_up(const std::string& id);
  /// Returns whether any directory is new, or newly watched.
  bool attach(const Cgroup& cgroup, const Inodes& inodes);
  void unwatch(const Cgroup& cgroup, size_t hierarchy);
  const Cgroup* victim_for(const std::string& id, size_t weight) const;
  bool make_room_for(const std::string& id, size_t weight, const Cgroup& parent);
  Clock::duration rescan_pause() const;
  void remove(const Cgroup& cgroup);

  const Mounts& mounts_;
  EventLoop& loop_;
  Faults& faults_;
  size_t max_tracked_;
  CgroupObserver& observer_;
  std::function<void(Owner)> on_removed_;
  uint64_t boot_time_;  // seconds since 1970
  uint64_t instances_ = 0;

  Cgroup root_{.id = "/"};
  size_t tracked_ = 1;
  size_t weight_ = 1;
  std::optional<FairQueue> fair_queue_;  // only while max_tracked_ is met
  bool started_ = false;
  std::optional<Inotify> inotify_;
  std::optional<FdWatch> inotify_watch_;
  std::unordered_map<int, const Cgroup*> by_watch_;
  std::map<std::pair<const Cgroup*, size_t>, std::set<int>> pins_;  // by cgroup and hierarchy
  std::set<const Cgroup*> incomplete_;  // have children that were left out
  bool needs_rescan_ = false;           // something may change, or have changed, unannounced
  bool writes_missed_ = false;          // and the observer has not been told yet
  bool path_limit_reported_ = false;
  Clock::time_point rescanned_;
  Clock::duration rescan_took_{};
  Timer rescan_timer_;
};

}  // namespace cgmeter
