#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Shares a limited resource fairly among cgroup subtrees, so that a tenant that creates many
/// cgroups displaces only its own cgroups. The queue uses only the cgroups' ids, so it works for
/// removed cgroups too. It doesn't own the cgroups.
class FairQueue {
 public:
  enum class State { absent, waiting, holding };
  /// Which subtree is evicted from first when several hold the same amount. Waiting cgroups are
  /// served in the opposite order.
  enum class EvictFirst { newest, oldest };

  explicit FairQueue(EvictFirst order = EvictFirst::newest)
      : step_(order == EvictFirst::newest ? 1 : -1) {}
  FairQueue(const FairQueue&) = delete;
  FairQueue& operator=(const FairQueue&) = delete;

  /// Set a cgroup to `absent` before destroying it or adding another cgroup with the same id.
  /// `weight` is the amount of the resource that the cgroup holds, and applies only to `holding`.
  void set(const Cgroup& cgroup, State state, size_t weight = 1);

  size_t waiting() const { return root_.subtree.waiting; }
  /// A waiting cgroup from the subtree that holds the least, or null if none is waiting.
  const Cgroup* next_waiter() const;
  /// The cgroup to evict: a holder from the subtree that holds the most, or null if there is none.
  const Cgroup* victim() const { return victim(root_); }
  /// Like victim(), but to make room for the cgroup with the id `newcomer`, which would hold
  /// `weight`. `shortage` is the amount that must be freed.
  ///
  /// At each level of the newcomer's path, from the root down, compares the newcomer's subtree with
  /// its largest sibling. The victim comes from the first sibling that, after losing `shortage`,
  /// would still hold as much as the newcomer's subtree plus `weight`. Null if there is no such
  /// sibling.
  const Cgroup* victim_for(std::string_view newcomer, size_t weight, size_t shortage) const;

 private:
  struct Usage {
    size_t held = 0;
    size_t waiting = 0;
  };
  struct Node;
  struct ByHeld {
    bool operator()(const Node* a, const Node* b) const;
  };
  struct Node {
    int64_t arrival = 0;
    const Cgroup* cgroup = nullptr;  // null for an intermediate path component
    Usage own;
    Usage subtree;
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
    std::set<const Node*, ByHeld> holding_children;
    std::set<const Node*, ByHeld> waiting_children;
  };

  /// `path` is relative to `node`. Returns the cgroup's previous usage.
  Usage set_below(Node& node, std::string_view path, const Cgroup* cgroup, Usage usage);
  static const Cgroup* victim(const Node& top);

  Node root_;
  int64_t step_;
  int64_t arrivals_ = 0;
};

}  // namespace cgmeter
