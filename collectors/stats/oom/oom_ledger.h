#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "collectors/kernel/cgroup_parse.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Attributes each OOM kill to one cgroup. It reads no file: it is given the kernel's counts.
///
/// A cgroup's own count disappears when the cgroup is removed, but an ancestor's count for its
/// whole subtree remains. Kills in that count that no cgroup accounts for belong to a removed one.
/// They stay pending for a grace period first, because the kernel updates its counts one after
/// another.
///
/// A kill counts for the owner_of() its victim's cgroup, and a total goes on in the next cgroup
/// with the same id, as when a container is restarted.
class OomLedger {
 public:
  static constexpr std::chrono::milliseconds kGracePeriod{100};

  using KillObserver = std::function<void(const Cgroup& owner, uint64_t kills)>;

  /// `observer` hears of each kill as it is attributed, but not of those that predate us.
  explicit OomLedger(KillObserver observer = [](const Cgroup&, uint64_t) {})
      : observer_(std::move(observer)) {}

  /// Nothing for a count that can't be read.
  void set_own(const Cgroup& cgroup, Number kills);
  void set_subtree(const Cgroup& cgroup, Number kills);

  /// A round sets the counts of all cgroups, parents first, and ends with settle().
  void begin_round() { ++round_; }
  /// `tree_is_current` means that every cgroup from before the round has been discovered. Returns
  /// whether a kill is still pending. Unaccounted kills in the first round predate us, and are
  /// ignored.
  bool settle(const Cgroup& root, Clock::time_point now, bool tree_is_current);
  /// To be called when no kill has happened since the last round.
  void clear_removed() { removed_.clear(); }

  void removed(const Cgroup& cgroup);
  void forget(const Cgroup& cgroup);

  /// Adds what the cgroup's forgotten predecessors had, if they are not in its total yet.
  void inherit(const Cgroup& cgroup);
  /// Nothing if it is unknown, or another cgroup is the owner.
  Number kills(const Cgroup& cgroup) const;

 private:
  /// A kernel count, made to rise only: it restarts when the controller is turned off and on.
  struct MonotonicCount {
    bool readable = false;
    bool was_read = false;
    uint64_t last = 0;
    uint64_t total = 0;

    /// Returns the rise.
    uint64_t update(Number count);
  };
  struct Account {
    MonotonicCount own;
    MonotonicCount subtree;
    uint64_t adopted = 0;    // the kills of its parts, its predecessors and other removed cgroups
    bool was_part = false;   // at its removal
    uint64_t accounted = 0;  // the part of `subtree` that is attributed, or predates us
    uint64_t read_round = 0;
    uint64_t pending = 0;
    uint64_t pending_round = 0;
    Clock::time_point pending_since;
  };
  struct RemovedLeaf {
    std::string id;
    std::string owner_id;
    const Cgroup* owner;  // null once it is forgotten
    uint64_t read_round;
  };
  struct Bequest {
    uint64_t kills = 0;
    Clock::time_point since;
  };

  uint64_t settle_subtree(const Cgroup& cgroup, Clock::time_point now, bool may_attribute);
  void bequeath(const std::string& id, uint64_t kills);
  void mark_accounted(const Cgroup& cgroup, uint64_t kills);
  const Cgroup& likely_victim(const Cgroup& ancestor, uint64_t pending_round) const;

  KillObserver observer_;
  uint64_t round_ = 0;
  std::unordered_map<const Cgroup*, Account> accounts_;
  std::unordered_map<size_t, Bequest> bequests_;  // by a hash of the id, which may be long
  std::vector<RemovedLeaf> removed_;  // removed before a kill of theirs may have been read
};

}  // namespace cgmeter
