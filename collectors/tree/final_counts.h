#pragma once

#include <vector>

#include "collectors/tree/values.h"

namespace cgmeter {

/// The samples of removed cgroups, to serve while the cgroups linger. They all come from
/// Collector::collect_last(), and this class decides when to call that:
///
/// - A collector that holds_last_counts() is asked at each reading, and once more when the cgroup
/// is
///   forgotten.
/// - Any other collector is asked at the cgroup's end, and its samples are stored. A removed
/// cgroup's
///   files can't be read, not even through an open descriptor. So the call comes when the kernel
///   signals that the last task has left, which only the v2 hierarchy does, and which races with
///   systemd's rmdir. Where a BPF program reports the counts at removal, the call comes then.
class FinalCounts final : public CgroupObserver {
 public:
  /// Samples stored for one cgroup. Each block device takes up to 16.
  static constexpr size_t kMaxSamples = 256;

  explicit FinalCounts(const CollectorContext& context) : context_(context), values_(context) {}

  /// Call these before any cgroup is added.
  void add_collector(Collector& collector) { collectors_.push_back(&collector); }
  /// Also asks just before Collector::removed(), even about an unselected cgroup whose owner_of()
  /// is selected. `fetch_record` must make the figures of the removed cgroup readable, and returns
  /// whether the kernel has reported any.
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
  /// Each sample replaces an earlier one of the same series.
  void store_last_samples(const Cgroup& cgroup);

  const CollectorContext& context_;
  CgroupValues values_;
  std::vector<Collector*> collectors_;
  std::function<bool(const Cgroup&)> fetch_record_;
  bool collects_when_empty_ = false;
  PerCgroup<std::vector<Stored>> stored_{context_.observers, Until::forgotten};
};

}  // namespace cgmeter
