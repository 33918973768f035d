#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/event_loop.h"
#include "collectors/kernel/inotify.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// The inotify watches on cgroups. The user's limit is shared with every other program of root's,
/// so they take at most a quarter of it.
class Watches {
 public:
  /// Watches that only refine the figures, or are on cgroups that nobody reports on, leave a
  /// quarter of the budget to the others.
  enum class Need { lesser, greater };

  Watches(const Mounts& mounts, EventLoop& loop, EventLoop::Callback on_readable)
      : mounts_(mounts), loop_(loop), on_readable_(std::move(on_readable)) {}

  /// Makes the instance if there is none, and reads the limit anew.
  std::optional<Error> start();
  bool started() const { return inotify_.has_value(); }

  /// `directory` is the cgroup's in that hierarchy. Call it after start() has succeeded.
  std::optional<Error> watch(const Cgroup& cgroup, size_t hierarchy, Cgroup::Directory& directory,
                             bool for_writes, Need need);
  /// With its pins.
  void unwatch(const Cgroup& cgroup, size_t hierarchy, Cgroup::Directory& directory);
  /// See Inotify::pin_file().
  std::optional<Error> pin(const Cgroup& cgroup, size_t hierarchy, std::string_view file);

  Inotify::Batch take() { return inotify_ ? inotify_->take() : Inotify::Batch(); }
  /// Null if the watch has ended.
  const Cgroup* cgroup_of(int watch) const;

  bool has_room(Need need) const;

 private:
  std::optional<Error> lack_of_room(Need need) const;

  const Mounts& mounts_;
  EventLoop& loop_;
  EventLoop::Callback on_readable_;
  std::optional<Inotify> inotify_;
  std::optional<FdWatch> readable_;
  size_t budget_ = 0;
  std::unordered_map<int, const Cgroup*> by_watch_;
  /// By cgroup and hierarchy, and then by file.
  std::map<std::pair<const Cgroup*, size_t>, std::map<std::string, int, std::less<>>> pins_;
  size_t pin_count_ = 0;
};

}  // namespace cgmeter
