#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "collectors/tree/values.h"

namespace cgmeter {

/// Learns from the kernel what each cgroup had counted when it was removed.
class RemovalSource {
 public:
  RemovalSource() = default;
  RemovalSource(const RemovalSource&) = delete;
  RemovalSource& operator=(const RemovalSource&) = delete;
  virtual ~RemovalSource() = default;

  /// False if some final figures are only in the files: on v1, BFQ's and those of each CPU.
  virtual bool is_complete() const = 0;
  /// Nothing if the kernel has not removed the cgroup, as after a rename.
  virtual std::optional<RemovedCounts> take(const Cgroup& cgroup) = 0;
};

/// A cgroup's last figures, to serve while it lingers. Its files can't be read once it is removed,
/// not even through an open descriptor. What no RemovalSource gives is read when the kernel
/// signals that its last task has left, which only the v2 hierarchy does. That races with systemd,
/// which removes the cgroup on the same signal.
class FinalCounts final : public CgroupObserver {
 public:
  /// Samples kept for one cgroup. Each block device takes up to 16.
  static constexpr size_t kMaxSamples = 256;

  explicit FinalCounts(const CollectorContext& context) : context_(context), values_(context) {}

  /// Call these before any cgroup is added.
  void add_collector(Collector& collector) { collectors_.push_back(&collector); }
  void add_keeper(Collector& collector) { keepers_.push_back(&collector); }
  void use(std::unique_ptr<RemovalSource> source);

  bool may_have(const Cgroup& cgroup) const { return !keepers_.empty() || kept_.contains(&cgroup); }
  /// Leaves out what the collectors in `skipped` have kept.
  void add_to(const CgroupSamples& samples,
              const std::vector<const Collector*>& skipped = {}) const;

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  size_t lingering_bytes(const Cgroup& cgroup) const override;
  void forget(const Cgroup& cgroup) override { kept_.erase(&cgroup); }

 private:
  struct Kept {
    const Collector* collector;
    const Family* family;
    LabelSet labels;
    uint64_t value;
  };

  Number populated(const Cgroup& cgroup);
  /// Each sample replaces an earlier one of the same series.
  void keep(const Cgroup& cgroup,
            const std::function<void(Collector&, const CgroupSamples&)>& collect);

  const CollectorContext& context_;
  CgroupValues values_;
  std::vector<Collector*> collectors_;
  std::vector<Collector*> keepers_;
  std::unique_ptr<RemovalSource> source_;
  bool reads_files_ = true;
  std::unordered_map<const Cgroup*, std::vector<Kept>> kept_;
};

}  // namespace cgmeter
