#pragma once

#include <cstdint>
#include <span>

#include "base/descriptor_pool.h"
#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/kernel/cgroup_parse.h"
#include "collectors/kernel/mount_table.h"
#include "collectors/tree/file_cache.h"
#include "collectors/tree/tree.h"
#include "config/settings.h"
#include "metrics/reading.h"

namespace cgmeter {

inline constexpr uint64_t kNanosecondsPerMicrosecond = 1000;

/// The objects that collectors share. They outlive every collector.
struct CollectorContext {
  const Settings& settings;
  CgroupTree& tree;
  CgroupFileCache& files;
  MountTable& mount_table;
  EventLoop& loop;
  DescriptorPool& descriptors;
  Faults& faults;
};

/// Adds one cgroup's samples to a Reading, skipping unknown values.
struct CgroupSamples {
  const Cgroup& cgroup;
  Reading& reading;
  SubjectIndex subject;

  void add(const Family& family, Number value, const LabelSet& labels = {}) const {
    if (value) reading.add(family, subject, *value, labels);
  }
  /// For a family of Family::nanoseconds.
  void add_microseconds(const Family& family, Number value, const LabelSet& labels = {}) const {
    add(family, multiplied(value, kNanosecondsPerMicrosecond), labels);
  }
  void add_real(const Family& family, double value, const LabelSet& labels = {}) const {
    reading.add_real(family, subject, value, labels);
  }
};

/// One pass over the collectors.
struct Scrape {
  uint64_t number;  ///< starts at 1; the key for results that are cached within a scrape
  Reading& reading;
  std::span<const CgroupSamples> cgroups;    ///< selected and alive, parents first
  std::span<const CgroupSamples> lingering;  ///< removed within --cgroup.linger: final counts only
};

/// One source of metrics. Every call comes on the event loop's thread, so work that may hang must
/// run on another thread, and be waited for only briefly.
class Collector : public CgroupObserver {
 public:
  /// Adds the samples whose values are known. Reporting a fault or throwing marks it as failed.
  virtual void collect(const Scrape& scrape) = 0;
};

}  // namespace cgmeter
