#pragma once

#include <cstdint>
#include <iterator>
#include <span>

#include "base/descriptor_pool.h"
#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/kernel/cgroup_parse.h"
#include "collectors/kernel/mount_table.h"
#include "collectors/tree/file_cache.h"
#include "collectors/tree/removed_counts.h"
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

  /// Lets discovery, and the counting that follows it, go on during long work. Cgroups may be added
  /// and removed in this call, but none is forgotten or destroyed during a reading.
  void keep_up() const {
    if (loop.urgent_work_is_due()) faults.run("discovery", [&] { loop.run_urgent(); });
  }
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

/// The living cgroups of a scrape, as a range. Each step calls CollectorContext::keep_up(), and
/// passes over the cgroups that have been removed meanwhile.
class LivingCgroups {
 public:
  using Span = std::span<const CgroupSamples>;

  class Iterator {
   public:
    Iterator(const CollectorContext& context, Span rest) : context_(&context), rest_(rest) {
      skip_removed();
    }
    const CgroupSamples& operator*() const { return rest_.front(); }
    bool operator==(std::default_sentinel_t /*end*/) const { return rest_.empty(); }
    void operator++() {
      context_->keep_up();
      rest_ = rest_.subspan(1);
      skip_removed();
    }

   private:
    void skip_removed() {
      while (!rest_.empty() && rest_.front().cgroup.removed) rest_ = rest_.subspan(1);
    }

    const CollectorContext* context_;
    Span rest_;
  };

  LivingCgroups(const CollectorContext& context, Span all) : context_(context), all_(all) {}

  Iterator begin() const { return {context_, all_}; }
  static std::default_sentinel_t end() { return {}; }
  /// As they were when the scrape began.
  Span all() const { return all_; }

 private:
  const CollectorContext& context_;
  Span all_;
};

/// One pass over the collectors.
struct Scrape {
  uint64_t number;  ///< starts at 1; the key for results that are cached within a scrape
  Reading& reading;
  LivingCgroups cgroups;                     ///< selected and alive, parents first
  std::span<const CgroupSamples> lingering;  ///< removed within --cgroup.linger: final counts only
};

/// One source of metrics. Every call comes on the event loop's thread, so work that may hang must
/// run on another thread, and be waited for only briefly. Notifications also come during collect(),
/// between the steps of a loop over Scrape::cgroups.
class Collector : public CgroupObserver {
 public:
  /// Adds the samples whose values are known. Reporting a fault or throwing marks it as failed.
  virtual void collect(const Scrape& scrape) = 0;
  /// Adds the samples that should outlive a cgroup whose last task has just left. See FinalCounts.
  virtual void collect_final(const CgroupSamples& /*samples*/) {}
  /// Takes the place of collect_final() where the kernel reports on a removal. It comes just before
  /// removed(), also for an unselected cgroup whose owner_of() is selected.
  virtual void collect_removed(const CgroupSamples& /*samples*/, const RemovedCounts& /*counts*/) {}
  /// Adds a removed cgroup's samples, where the collector has the counts until forget(). See
  /// FinalCounts::add_keeper().
  virtual void collect_kept(const CgroupSamples& /*samples*/) {}
};

}  // namespace cgmeter
