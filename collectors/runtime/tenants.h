#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/cpu_budget.h"
#include "collectors/runtime/container.h"
#include "config/settings.h"

namespace cgmeter {

/// The memory that the names and labels of tenants' containers take, in all.
struct TenantLabels {
  size_t limit = 0;
  size_t bytes = 0;
};

/// The memory that the container's names and labels take, with their copies.
size_t label_bytes_of(const Container& container);

/// The owner of a cgroup subtree, who chooses the names in it, and the cost of looking them up.
class Tenant {
 public:
  /// `all_labels` is null for a top-level cgroup, whose containers are root's.
  Tenant(const CpuBudget& budget, std::shared_ptr<TenantLabels> all_labels)
      : lookups_(budget, std::chrono::seconds(1)), all_labels_(std::move(all_labels)) {}

  /// Whether it is a container or a unit, rather than a top-level cgroup.
  bool is_delegated() const { return all_labels_ != nullptr; }
  CpuAccount& lookups() { return lookups_; }

  void add_labels(const Container& container);
  void remove_labels(const Container& container);
  /// A tenant may have as much as it leaves for the others. So one alone gets half of the limit,
  /// and the next a half of the rest. `bytes` are from label_bytes_of().
  bool has_room_for(size_t bytes) const;

 private:
  CpuAccount lookups_;
  std::shared_ptr<TenantLabels> all_labels_;
  size_t label_bytes_ = 0;
};

/// The tenants that have containers or pods, or had them recently.
class Tenants {
 public:
  explicit Tenants(CpuBudget budget = {}, size_t label_limit = MemoryShares().tenant_labels)
      : budget_(std::move(budget)),
        labels_(std::make_shared<TenantLabels>(TenantLabels{label_limit})) {}

  /// The tenant of the cgroup `path`: the outermost container or systemd unit above it, since those
  /// get a delegated subtree. If there is none, the top-level cgroup.
  std::shared_ptr<Tenant> of(std::string_view path);

 private:
  CpuBudget budget_;
  std::shared_ptr<TenantLabels> labels_;
  std::map<std::string, std::shared_ptr<Tenant>, std::less<>> by_path_;
  size_t prune_at_ = 0;  // prune when `by_path_` reaches this size
};

}  // namespace cgmeter
