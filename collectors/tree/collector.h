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
#include "collectors/tree/tree.h"
#include "config/settings.h"
#include "metrics/reading.h"

namespace cgmeter {

inline constexpr uint64_t kNanosecondsPerMicrosecond = 1000;

class Continuity;
class Selector;

/// The objects that collectors share. They outlive every collector.
struct CollectorContext {
  const Settings& settings;
  CgroupTree& tree;
  const Selector& selector;
  CgroupObservers& observers;
  Continuity& continuity;
  CgroupFileCache& files;
  MountTable& mount_table;
  EventLoop& loop;
  DescriptorPool& descriptors;
  Faults& faults;

  /// Runs the event loop's urgent work if any is due: cgroup discovery, and opening perf events for
  /// new cgroups. Call this regularly during long work. Cgroups may be added and removed in this
  /// call, but no Cgroup is forgotten or destroyed during a reading.
  void run_urgent_work() const {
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
  /// Converts `value` from microseconds to ns. The family's unit must be Family::nanoseconds.
  void add_microseconds(const Family& family, Number value, const LabelSet& labels = {}) const {
    add(family, multiplied(value, kNanosecondsPerMicrosecond), labels);
  }
  void add_real(const Family& family, double value, const LabelSet& labels = {}) const {
    reading.add_real(family, subject, value, labels);
  }
};

/// A range over the cgroups of a scrape that still exist. Each step calls
/// CollectorContext::run_urgent_work(), and skips the cgroups that have been removed since the
/// scrape began.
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
      context_->run_urgent_work();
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
  /// The cgroups as they were when the scrape began.
  Span all() const { return all_; }

 private:
  const CollectorContext& context_;
  Span all_;
};

/// One pass over the collectors.
struct Scrape {
  uint64_t number;  ///< starts at 1; the key for results that are cached within a scrape
  Reading& reading;
  LivingCgroups cgroups;  ///< selected and alive, parents first
};

/// One source of metrics. Every call comes on the event loop's thread, so work that may hang must
/// run on another thread, and the collector may wait for that work only briefly. CgroupObserver
/// notifications also arrive during collect(), between the steps of a loop over Scrape::cgroups.
class Collector : public CgroupObserver {
 public:
  /// Adds the samples whose values are known. A reported fault or an exception marks the
  /// collector as failed.
  virtual void collect(const Scrape& scrape) = 0;
  /// Adds the samples that are still exported after the cgroup's removal. See FinalCounts for when
  /// this is called.
  virtual void collect_last(const CgroupSamples& /*samples*/) {}
  /// True if the collector stores the counts itself, so that collect_last() works for as long as
  /// the removed cgroup lingers (is still exported). False if the counts disappear with the
  /// cgroup's directory.
  virtual bool holds_last_counts() const { return false; }
  /// Polls for events that no notification reports, such as some OOM kills, so that the EventLog is
  /// complete without a reading.
  virtual void find_events() {}
  /// Whether the collector has seen an event, such as an OOM kill, that its timers may yet
  /// attribute to a cgroup.
  virtual bool has_pending_events() const { return false; }
};

struct NamedCollector {
  std::string_view name;  ///< from kCollectorNames
  std::unique_ptr<Collector> collector;
};

}  // namespace cgmeter
