#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "base/event_loop.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// v1's notification that a cgroup is out of memory: one eventfd, registered with every cgroup. The
/// kernel signals the eventfd before a kill, and also when a cgroup is removed. Does nothing on v2
/// or on a read-only mount.
class OomAlarm {
 public:
  OomAlarm(const CollectorContext& context, EventLoop::Callback on_alarm);

  /// Registers the eventfd with the cgroup. Repeating the call is harmless.
  void watch(const Cgroup& cgroup);

 private:
  const Mounts& mounts_;
  Fd event_;
  std::optional<FdWatch> watch_;
  PerCgroup<uint64_t> registered_;  // the inode of the directory that was registered
};

}  // namespace cgmeter
