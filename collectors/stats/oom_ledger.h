#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "collectors/kernel/cgroup_parse.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Books each OOM kill to one cgroup. It reads no file: it is told the kernel's counts.
///
/// A cgroup's own count dies with it. A count that takes in a whole subtree does not, and what it
/// has beyond the kills that are booked there was lost with some cgroup. Such a kill is booked
/// once it has stayed unexplained for a while, as the kernel updates its counts one after another.
class OomLedger {
 public:
  static constexpr std::chrono::milliseconds kDoubtTime{100};

  /// Nothing for a count that can't be read.
  void set_own(const Cgroup& cgroup, Number kills);
  void set_subtree(const Cgroup& cgroup, Number kills);

  /// Comes before the counts of all cgroups are set, parents first.
  void begin_round() { ++round_; }
  /// Comes after. `tree_is_current` says that no cgroup from before the round is undiscovered.
  /// Returns whether a kill is still in doubt. Those found in the first round are history.
  bool settle(const Cgroup& root, Clock::time_point now, bool tree_is_current);
  /// No kill has happened since the last round.
  void clear_departed() { departed_.clear(); }

  void removed(const Cgroup& cgroup);
  void forget(const Cgroup& cgroup);

  Number kills(const Cgroup& cgroup) const;

 private:
  /// A kernel count, made to rise only: it restarts when the controller is turned off and on.
  struct Tally {
    bool readable = false;
    uint64_t last = 0;
    uint64_t total = 0;

    /// Returns the rise.
    uint64_t update(Number count);
  };
  struct Account {
    Tally own;
    Tally subtree;
    uint64_t inherited = 0;  // lost kills that were booked here
    uint64_t explained = 0;  // the part of `subtree` that is booked somewhere, or is history
    uint64_t read_round = 0;
    uint64_t doubted = 0;
    uint64_t doubt_round = 0;
    Clock::time_point doubt_began;
  };
  struct Departed {
    std::string id;
    const Cgroup* cgroup;  // null once it is forgotten
    uint64_t read_round;
  };

  uint64_t settle_subtree(const Cgroup& cgroup, Clock::time_point now, bool may_book);
  void explain(const Cgroup& cgroup, uint64_t kills);
  const Cgroup& heir(const Cgroup& holder, uint64_t doubt_round) const;

  uint64_t round_ = 0;
  std::unordered_map<const Cgroup*, Account> accounts_;
  std::vector<Departed> departed_;  // leaves that may have taken a kill with them
};

}  // namespace cgmeter
