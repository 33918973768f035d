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
  bool is_exhausted(Clock::time_point now) const { return full_at_ > now + kBurst * kRefillFactor; }
  bool is_full(Clock::time_point now) const { return full_at_ <= now; }
  void charge(std::chrono::nanoseconds used, Clock::time_point now) {
    full_at_ = std::max(full_at_, now) + used * kRefillFactor;
  }

 private:
  static constexpr std::chrono::seconds kBurst{1};
  static constexpr int kRefillFactor = 20;

  Clock::time_point full_at_;
};

/// The owner of a cgroup subtree, who chooses the names in it, and the cost of looking them up.
struct Tenant {
  static constexpr size_t kMaxLabelBytes = size_t{8} << 20;

  bool delegated = false;  ///< a container or a unit, rather than a top-level cgroup
  CpuAllowance allowance;
  size_t label_bytes = 0;  ///< the total for its identified containers

  bool at_label_limit() const { return delegated && label_bytes >= kMaxLabelBytes; }
};

/// The tenants that have containers or pods, or had them recently.
class Tenants {
 public:
  /// The tenant of the cgroup `path`: the outermost container or systemd unit above it, since those
  /// get a delegated subtree. If there is none, the top-level cgroup.
  std::shared_ptr<Tenant> of(std::string_view path);

 private:
  std::map<std::string, std::shared_ptr<Tenant>, std::less<>> by_path_;
  size_t prune_at_ = 0;  // prune when `by_path_` reaches this size
};

/// The bytes that a container's names and labels add to each of its samples, or to our memory
/// alone.
size_t label_bytes(const Container& container);

}  // namespace cgmeter
