#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "collectors/runtime/container.h"

namespace cgmeter {

/// Bounds the CPU time that one tenant's names and files can cost, however they are crafted: a
/// burst of one second, and then a twentieth of a core.
class CpuAllowance {
 public:
  bool is_spent(Clock::time_point now) const {
    return repaid_at_ > now + kBurst * kRepaymentFactor;
  }
  bool is_whole(Clock::time_point now) const { return repaid_at_ <= now; }
  void charge(std::chrono::nanoseconds used, Clock::time_point now) {
    repaid_at_ = std::max(repaid_at_, now) + used * kRepaymentFactor;
  }

 private:
  static constexpr std::chrono::seconds kBurst{1};
  static constexpr int kRepaymentFactor = 20;

  Clock::time_point repaid_at_;
};

/// Whoever may choose the names in a part of the cgroup tree, and what those names have cost.
struct Tenant {
  static constexpr size_t kMostLabelBytes = size_t{8} << 20;

  bool delegated = false;  ///< a container or a unit, as against a top-level cgroup
  CpuAllowance allowance;
  size_t label_bytes = 0;  ///< of its containers that have names

  bool has_all_its_labels() const { return delegated && label_bytes >= kMostLabelBytes; }
};

/// The tenants that have containers or pods, or have had them lately.
class Tenants {
 public:
  /// The outermost container or systemd unit above the cgroup `path`, as those are handed a
  /// subtree. Failing that, the top-level cgroup.
  std::shared_ptr<Tenant> of(std::string_view path);

 private:
  std::map<std::string, std::shared_ptr<Tenant>, std::less<>> by_path_;
  size_t prune_at_ = 0;  // tenants
};

/// What a container's names and labels add to each of its samples.
size_t label_bytes(const Container& container);

}  // namespace cgmeter
