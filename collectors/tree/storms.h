#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/tree/storm_guard.h"

namespace cgmeter {

/// Measures the CPU time spent on inotify events, including the timers that their handlers arm, and
/// mutes the cgroup subtrees that cost too much. Changes in a muted subtree are seen only by
/// scrapes. File writes (`writes`) and the creation and removal of cgroups (`children`) are muted
/// separately, so that a storm of writes doesn't delay the discovery of new cgroups.
class Storms {
 public:
  enum Kind { writes, children };

  /// `on_change` gets the path of a subtree that has been muted or unmuted.
  Storms(EventLoop& loop, Faults& faults, std::function<void(const std::string&)> on_change);

  /// Nothing is measured or muted before this call.
  void enable() { enabled_ = true; }

  /// Call before handling a notification about the cgroup `path`. First charges the previous
  /// notification, which may cause a subtree to be muted.
  void begin(Kind kind, std::string path);
  /// Records that the current notification caused work on `count` more cgroups, which raises the
  /// cap on the CPU time that it can be charged.
  void count_cgroups(size_t count);
  /// Call after handling the notification. `tracked` is the number of cgroups in the tree. It
  /// raises the cap too, because the timers that the handler armed may walk all of them.
  void end(size_t tracked);
  /// Leaves the current notification uncharged. For a notification that grows the tree to a new
  /// maximum size: that can happen only a limited number of times, so it is not a storm.
  void skip_charge() { current_.reset(); }

  bool is_muted(Kind kind, std::string_view path) const { return guards_.at(kind).is_muted(path); }
  const StormGuard::Paths& muted(Kind kind) const { return guards_.at(kind).muted(); }

 private:
  struct Notification {
    Kind kind;
    std::string path;
    std::chrono::nanoseconds began;  // see CpuMeter::unmetered_time()
    std::chrono::nanoseconds ended{};
    size_t work_units = 1;  // a unit is about the work for one cgroup; caps the charge
  };

  void charge_current();
  void unmute_if_due();
  void report_change(StormGuard& guard, const std::string& path);

  Faults& faults_;
  std::function<void(const std::string&)> on_change_;
  bool enabled_ = false;
  std::array<StormGuard, 2> guards_;
  std::optional<Notification> current_;
  Timer unmute_timer_;
};

}  // namespace cgmeter
