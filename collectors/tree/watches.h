#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/event_loop.h"
#include "collectors/kernel/inotify.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Owns the inotify watches on cgroups. Uses at most a quarter of fs.inotify.max_user_watches,
/// because that limit is per user, and so is shared with every other program that runs as root.
class Watches {
 public:
  /// A watch's priority. `low` is for watches that only make the metrics more exact, or are on
  /// cgroups that are not exported. They are refused once 3/4 of the budget is in use, which
  /// reserves the rest for `high` watches.
  enum class Priority { low, high };

  Watches(const Mounts& mounts, EventLoop& loop, EventLoop::Callback on_readable)
      : mounts_(mounts), loop_(loop), on_readable_(std::move(on_readable)) {}

  /// Creates the inotify instance if there is none yet, and rereads the limit on watches.
  std::optional<Error> start();
  bool started() const { return inotify_.has_value(); }

  /// Adds or updates the watch on `directory`, which is the cgroup's directory in `hierarchy`. Call
  /// only after start() has succeeded.
  std::optional<Error> watch(const Cgroup& cgroup, size_t hierarchy, Cgroup::Directory& directory,
                             bool for_writes, Priority priority);
  /// Removes the watch on `directory`, and the watches that pin() added for its files.
  void unwatch(const Cgroup& cgroup, size_t hierarchy, Cgroup::Directory& directory);
  /// See Inotify::pin_file().
  std::optional<Error> pin(const Cgroup& cgroup, size_t hierarchy, std::string_view file);

  Inotify::Batch take() { return inotify_ ? inotify_->take() : Inotify::Batch(); }
  /// The cgroup of an inotify watch descriptor. Null if the watch has been removed.
  const Cgroup* cgroup_of(int watch) const;

  bool has_room(Priority priority) const;

 private:
  std::optional<Error> lack_of_room(Priority priority) const;

  const Mounts& mounts_;
  EventLoop& loop_;
  EventLoop::Callback on_readable_;
  std::optional<Inotify> inotify_;
  std::optional<FdWatch> readable_;
  size_t budget_ = 0;
  std::unordered_map<int, const Cgroup*> by_watch_;
  /// The watch descriptors of pinned files, by cgroup and hierarchy, and then by file name.
  std::map<std::pair<const Cgroup*, size_t>, std::map<std::string, int, std::less<>>> pins_;
  size_t pin_count_ = 0;
};

}  // namespace cgmeter
