#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/tree/storm_guard.h"

namespace cgmeter {

/// Measures what notifications cost, with the timers that they set off, and mutes the subtrees
/// that cause too many. Writes and changes of the tree are muted apart, so that a storm of writes
/// delays no discovery.
class Storms {
 public:
  enum Kind { writes, children };

  /// `on_change` gets the path of a subtree that has been muted or released.
  Storms(EventLoop& loop, Faults& faults, std::function<void(const std::string&)> on_change);

  /// Until then nothing is muted.
  void enable() { enabled_ = true; }

  /// Call it before a notification is handled. It may mute the subtree of the one before.
  void begin(Kind kind, std::string path);
  /// That notification has made work for so many cgroups.
  void count_cgroups(size_t count);
  /// It has been handled, but for its timers, whose work may grow with the cgroups that are
  /// tracked.
  void end(size_t tracked);
  /// It has made the tree larger than ever, which can't go on for long.
  void waive() { current_.reset(); }

  bool is_muted(Kind kind, std::string_view path) const { return guards_.at(kind).is_muted(path); }
  const StormGuard::Paths& muted(Kind kind) const { return guards_.at(kind).muted(); }

 private:
  struct Notification {
    Kind kind;
    std::string path;
    std::chrono::nanoseconds began;  // see CpuMeter::unmetered_time()
    std::chrono::nanoseconds ended{};
    size_t steps = 1;
  };

  void charge_current();
  void release_calm();
  void apply(StormGuard& guard, const std::string& path);

  Faults& faults_;
  std::function<void(const std::string&)> on_change_;
  bool enabled_ = false;
  std::array<StormGuard, 2> guards_;
  std::optional<Notification> current_;
  Timer release_timer_;
};

}  // namespace cgmeter
