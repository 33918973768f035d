#pragma once

#include <vector>

#include "collectors/tree/values.h"

namespace cgmeter {

/// Provides the final samples of removed cgroups, which are exported while the cgroups linger. All
/// of these samples come from Collector::collect_last(), and this class decides when to call that
/// method:
///
/// - If the collector's holds_last_counts() is true: at each reading, and once more when the cgroup
///   is forgotten.
/// - For any other collector: when the cgroup ends, and the samples are then stored here. A removed
///   cgroup's files can't be read, not even through an open descriptor. So the call is made when
///   cgroup.events signals that the last task has left. Only the v2 hierarchy has that signal, and
///   the call races with systemd's rmdir. If a BPF program reports the counts at removal, the call
///   is made at removal.
class FinalCounts final : public CgroupObserver {
 public:
  /// The most samples that are stored for one cgroup. Each block device takes up to 16. The
  /// families that don't fit are left out.
  static constexpr size_t kMaxSamples = 256;

  explicit FinalCounts(const CollectorContext& context) : context_(context), values_(context) {}

  /// Call this method and the next two before any cgroup is added.
  void add_collector(Collector& collector) { collectors_.push_back(&collector); }
  /// Also calls collect_last() just before Collector::removed(), even for an unselected cgroup
  /// whose owner_of() is selected. `fetch_record` must make the removed cgroup's statistics
  /// available to the collectors, and return whether the kernel has reported any.
  void collect_at_removal(std::function<bool(const Cgroup&)> fetch_record) {
    fetch_record_ = std::move(fetch_record);
  }
  void collect_when_empty() { collects_when_empty_ = true; }

  /// Adds one collector's samples for a removed cgroup.
  void add_samples(Collector& collector, const CgroupSamples& samples) const;
  void add_all_samples(const CgroupSamples& samples) const;

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  size_t lingering_bytes(const Cgroup& cgroup) const override;

 private:
  struct Stored {
    const Collector* collector;
    const Family* family;
    LabelSet labels;
    uint64_t value;
  };

  Number populated(const Cgroup& cgroup);
  /// Calls collect_last() and stores the samples. A new sample replaces a stored sample of the same
  /// series.
  void store_last_samples(const Cgroup& cgroup);

  const CollectorContext& context_;
  CgroupValues values_;
  std::vector<Collector*> collectors_;
  std::function<bool(const Cgroup&)> fetch_record_;
  bool collects_when_empty_ = false;
  PerCgroup<std::vector<Stored>> stored_{context_.observers, Until::forgotten};
};

}  // namespace cgmeter
