#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Decides which cgroups have something scarce, so that a tenant who floods the host crowds out
/// only its own. It goes by the ids of the cgroups that are entered, so they may have gone.
class FairQueue {
 public:
  enum class State { absent, waiting, holding };
  /// Who gives way among equals. Those that wait are served in the opposite order.
  enum class EvictFirst { newest, oldest };

  explicit FairQueue(EvictFirst order = EvictFirst::newest)
      : step_(order == EvictFirst::newest ? 1 : -1) {}
  FairQueue(const FairQueue&) = delete;
  FairQueue& operator=(const FairQueue&) = delete;

  /// A cgroup has to be `out` before it is destroyed, or another with its id is entered.
  /// `weight` is how much it holds, if it does.
  void set(const Cgroup& cgroup, State state, size_t weight = 1);

  size_t waiting() const { return root_.subtree.waiting; }
  /// One that waits in the subtree that holds the least; null if none waits.
  const Cgroup* next_waiter() const;
  /// One that holds in the subtree that holds the most; null if none holds.
  const Cgroup* victim() const { return victim(root_); }
  /// The same, but only from a subtree, at a level where their paths part, that can give up all
  /// that is `lacking` and still hold as much as the newcomer's then does.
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
    const Cgroup* cgroup = nullptr;  // null for a level that is only on the way to others
    Usage own;
    Usage subtree;
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
    std::set<const Node*, ByHeld> holding_children;
    std::set<const Node*, ByHeld> waiting_children;
  };

  /// `path` is relative to `node`. Returns the claim that the cgroup had.
  Usage set_below(Node& node, std::string_view path, const Cgroup* cgroup, Usage usage);
  static const Cgroup* victim(const Node& top);

  Node root_;
  int64_t step_;
  int64_t arrivals_ = 0;
};

}  // namespace cgmeter
