#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "collectors/kernel/cgroup_parse.h"
#include "collectors/tree/observers.h"

namespace cgmeter {

/// Attributes each OOM kill to one cgroup. The ledger reads no files: the caller passes in the
/// kernel's counts.
///
/// A cgroup's own count (memory.events.local on v2) disappears when the cgroup is removed, but an
/// ancestor's count for its whole subtree (memory.events) remains. Kills in the subtree's count
/// that no existing cgroup accounts for therefore belong to a removed cgroup. Such kills stay
/// pending for kGracePeriod before they are attributed, because the kernel updates its counts one
/// after another.
///
/// A kill is attributed to owner_of(the victim's cgroup).
class OomLedger {
 public:
  static constexpr std::chrono::milliseconds kGracePeriod{100};

  /// `observers` are notified of each kill when it is attributed, except for kills from before the
  /// daemon started.
  explicit OomLedger(CgroupObservers& observers)
      : observers_(observers), accounts_(observers, Until::forgotten) {}

  /// Pass nullopt as `kills` if the count can't be read.
  void set_own(const Cgroup& cgroup, Number kills);
  void set_subtree(const Cgroup& cgroup, Number kills);

  /// A round sets the counts of all cgroups, parents first, and ends with settle().
  void begin_round() { ++round_; }
  /// `tree_is_current` means that every cgroup from before the round has been discovered. Returns
  /// whether a kill is still pending. Unaccounted kills in the first round predate the daemon, and
  /// are ignored.
  bool settle(const Cgroup& root, Clock::time_point now, bool tree_is_current);
  /// To be called when no kill has happened since the last round.
  void clear_removed() { removed_.clear(); }

  void removed(const Cgroup& cgroup);
  void forget(const Cgroup& cgroup);

  /// Returns nullopt if the count is unknown, or if the cgroup's owner_of() is another cgroup.
  Number kills(const Cgroup& cgroup) const;
  /// The OOM kills in the cgroup and all its descendants, as the kernel counts them. Nullopt if the
  /// kernel has no such count for the cgroup.
  Number kills_below(const Cgroup& cgroup) const;

 private:
  /// A monotonic total of a kernel count. The kernel's count restarts from 0 when the memory
  /// controller is disabled and enabled again.
  struct MonotonicCount {
    bool readable = false;
    bool was_read = false;
    uint64_t last = 0;
    uint64_t total = 0;

    /// Returns the increase since the previous update.
    uint64_t update(Number count);
  };
  struct Account {
    MonotonicCount own;
    MonotonicCount subtree;
    uint64_t adopted = 0;    // the kills in the cgroup's parts_of() and in removed descendants
    bool was_part = false;   // another cgroup was the owner_of() this one at its removal
    uint64_t accounted = 0;  // the part of `subtree` that is attributed, or predates the daemon
    uint64_t read_round = 0;
    uint64_t pending = 0;
    uint64_t pending_round = 0;
    Clock::time_point pending_since;
  };
  struct RemovedLeaf {
    std::string id;
    std::string owner_id;
    const Cgroup* owner;  // null once the owner is forgotten
    uint64_t read_round;
  };

  uint64_t settle_subtree(const Cgroup& cgroup, Clock::time_point now, bool may_attribute);
  void mark_accounted(const Cgroup& cgroup, uint64_t kills);
  const Cgroup& likely_victim(const Cgroup& ancestor, uint64_t pending_round) const;

  CgroupObservers& observers_;
  uint64_t round_ = 0;
  PerCgroup<Account> accounts_;
  std::vector<RemovedLeaf> removed_;  // removed cgroups, whose last kills may never have been read
};

}  // namespace cgmeter
