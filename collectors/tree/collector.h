#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "base/descriptor_pool.h"
#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/kernel/mount_table.h"
#include "collectors/tree/cgroup.h"
#include "collectors/tree/file_cache.h"
#include "collectors/tree/tree.h"
#include "config/settings.h"
#include "metrics/reading.h"

namespace cgmeter {

/// What collectors work with. All of it outlives them.
struct CollectorContext {
  const Settings& settings;
  CgroupTree& tree;
  CgroupFileCache& files;
  MountTable& mount_table;
  EventLoop& loop;
  DescriptorPool& descriptors;
  Faults& faults;
};

/// What one scrape covers. Each cgroup's `subject` is set for the Reading.
struct Scrape {
  uint64_t number = 0;                ///< counts from 1, for what collectors share within a scrape
  std::span<Cgroup* const> cgroups;   ///< selected and alive, parents first
  std::span<Cgroup* const> departed;  ///< removed within --cgroup.linger: for final counts only
  std::chrono::system_clock::time_point time;
};

/// One source of metrics. Every call comes on the event loop's thread, so what may hang is left to
/// another thread and waited for only briefly.
class Collector : public CgroupObserver {
 public:
  /// Adds what is known and leaves out what is not. Counts as failed if it reports a fault.
  virtual void collect(const Scrape& scrape, Reading& reading) = 0;

  /// Follows removed(), when the cgroup has lingered and is about to be destroyed.
  virtual void forget(const Cgroup& /*cgroup*/) {}
};

}  // namespace cgmeter
