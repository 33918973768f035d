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

/// The bytes that the containers' names and labels take, summed over all delegated tenants.
struct TenantLabels {
  size_t limit = 0;
  size_t bytes = 0;
};

/// The bytes that the container's names and labels take, including the copies kept elsewhere.
size_t label_bytes_of(const Container& container);

/// The owner of a cgroup subtree, who can choose the cgroup names in that subtree. Accounts for the
/// CPU time of looking up the subtree's containers, and for the memory of their labels.
class Tenant {
 public:
  /// `all_labels` is null for a top-level cgroup. The containers there belong to root, so their
  /// labels don't count toward the limit.
  Tenant(const CpuBudget& budget, std::shared_ptr<TenantLabels> all_labels)
      : lookups_(budget, std::chrono::seconds(1)), all_labels_(std::move(all_labels)) {}

  /// Whether the tenant is a container or a systemd unit, rather than a top-level cgroup.
  bool is_delegated() const { return all_labels_ != nullptr; }
  CpuAccount& lookups() { return lookups_; }

  void add_labels(const Container& container);
  void remove_labels(const Container& container);
  /// Whether the tenant may add labels of this size, as label_bytes_of() gives it. A tenant may use
  /// as many bytes as remain free for the others. So a single tenant can get half of the limit, and
  /// a second tenant half of the rest.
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
