#pragma once

#include <map>

#include "collectors/perf/backend.h"

namespace cgmeter {

/// The CPUs that a call may interrupt, as opening or closing an event does.
enum class Reach { housekeeping, all };

/// The groups that are open for one cgroup, or for the host. A change of its sites takes two steps,
/// keep_only() and then open_missing(), and an event that stays is counted throughout.
class OpenSites {
 public:
  /// What open_missing() has left for another call.
  struct Unopened {
    bool failed = false;
    bool out_of_reach = false;
  };

  /// Both must outlive this.
  OpenSites(const BackendContext& context, EventTotals& totals)
      : context_(&context), totals_(&totals) {}

  /// Takes a last reading of the events that are not `wanted`, and closes or parks them.
  void keep_only(const SiteList& wanted, Reach reach);
  /// With no cgroup, the events count whole CPUs. A failure on one CPU doesn't affect the others.
  /// A cgroup whose cpuset has only isolated CPUs always gets Reach::all.
  Unopened open_missing(const SiteList& wanted, const Cgroup* cgroup, Reach reach);

  void read();
  /// Call after read(). The kernel schedules a cgroup's groups in order, stops at the first that
  /// doesn't fit, and never rotates that one away. So where no group runs any more, this rests the
  /// largest and asks for its retrial. Returns whether it did; if so, call open_missing().
  bool rest_blockers();
  /// Returns whether the group was resting; if so, call open_missing().
  bool wake(const CounterGroup& group);
  bool empty() const { return open_.empty(); }

 private:
  /// An open member.
  struct Part {
    uint32_t member;  // its index in the site's group
    Slot slot;
  };
  struct Entry {
    std::shared_ptr<const Site> site;  // of an earlier layout only until it is replaced
    OpenGroup group;
    std::vector<Part> parts;
    bool stands_in = false;
    uint64_t starved = 0;  // ns enabled since it last ran
  };
  using Entries = std::multimap<int, Entry>;  // by CPU

  static void follow_site(Entry& entry, const SiteList& wanted);
  void report_open_error(const Cgroup* cgroup, const Error& error);
  bool is_resting(const Site& site) const;
  std::vector<Part> missing_parts(const Site& site) const;
  std::optional<Error> open(const std::shared_ptr<const Site>& site, std::vector<Part> parts,
                            int cgroup_fd);
  void take_over(Entry& successor);
  Entries::iterator close_unused(Entries::iterator entry, Reach reach);
  void read(Entry& entry);
  void add(Entry& entry, std::span<const Count> differences);

  const BackendContext* context_;
  EventTotals* totals_;
  Entries open_;
  Sites rested_;  // by rest_blockers()
  std::optional<Clock::time_point> lacks_state_since_;
};

}  // namespace cgmeter
