#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "collectors/runtime/tenants.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// Learns from the kernel what each cgroup had counted when it was removed.
class RemovalSource {
 public:
  RemovalSource() = default;
  RemovalSource(const RemovalSource&) = delete;
  RemovalSource& operator=(const RemovalSource&) = delete;
  virtual ~RemovalSource() = default;

  /// `id` is the inode of a v2 directory. Nothing if that cgroup has not been removed.
  virtual std::optional<RemovedCounts> take(uint64_t id) = 0;
};

/// A cgroup's last figures, to serve while it lingers. Its files can't be read once it is removed,
/// not even through an open descriptor. Without a RemovalSource they are read when the kernel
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
  void use(std::unique_ptr<RemovalSource> source) { source_ = std::move(source); }

  bool may_have(const Cgroup& cgroup) const { return !keepers_.empty() || kept_.contains(&cgroup); }
  /// Leaves out what the collectors in `skipped` have kept.
  void add_to(const CgroupSamples& samples,
              const std::vector<const Collector*>& skipped = {}) const;

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override { kept_.erase(&cgroup); }

 private:
  struct Kept {
    const Collector* collector;
    const Family* family;
    LabelSet labels;
    uint64_t value;
  };

  void within_allowance(const std::function<void()>& work);
  Number populated(const Cgroup& cgroup);
  void keep(const Cgroup& cgroup,
            const std::function<void(Collector&, const CgroupSamples&)>& collect);

  const CollectorContext& context_;
  CgroupValues values_;
  std::vector<Collector*> collectors_;
  std::vector<Collector*> keepers_;
  std::unique_ptr<RemovalSource> source_;
  CpuAllowance allowance_;
  std::unordered_map<const Cgroup*, std::vector<Kept>> kept_;
};

}  // namespace cgmeter
