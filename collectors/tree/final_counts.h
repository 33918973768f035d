#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "collectors/runtime/tenants.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// A cgroup's last figures, to serve while it lingers. Its files can't be read once it is removed,
/// not even through an open descriptor. So they are read when the kernel signals that its last task
/// has left, which only the v2 hierarchy does. A cgroup that is removed sooner has none.
class FinalCounts final : public CgroupObserver {
 public:
  /// Samples kept for one cgroup. Each block device takes up to 16.
  static constexpr size_t kMaxSamples = 256;

  /// `collect` reads a cgroup's figures.
  FinalCounts(const CollectorContext& context, std::function<void(const CgroupSamples&)> collect);

  bool has(const Cgroup& cgroup) const { return kept_.contains(&cgroup); }
  void add_to(const CgroupSamples& samples) const;

  void added(const Cgroup& cgroup) override;
  void changed(const Cgroup& cgroup, std::string_view file) override;
  void forget(const Cgroup& cgroup) override { kept_.erase(&cgroup); }

 private:
  struct Kept {
    const Family* family;
    LabelSet labels;
    uint64_t value;
  };

  Number populated(const Cgroup& cgroup);
  void read(const Cgroup& cgroup);

  const CollectorContext& context_;
  CgroupValues values_;
  std::function<void(const CgroupSamples&)> collect_;
  CpuAllowance allowance_;
  std::unordered_map<const Cgroup*, std::vector<Kept>> kept_;
};

}  // namespace cgmeter
