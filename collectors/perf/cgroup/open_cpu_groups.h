#pragma once

#include <map>

#include "collectors/perf/backend.h"

namespace cgmeter {

/// Which CPUs a call may interrupt: only those that are not isolated, or all. Opening or closing an
/// event interrupts the event's CPU.
enum class Reach { housekeeping, all };

/// The groups that are open on each CPU for one cgroup, or for the host. Changing them takes two
/// steps, keep_only() and then open_missing(). An event that is wanted both before and after the
/// change is counted without a gap.
class OpenCpuGroups {
 public:
  /// Why open_missing() has left groups unopened for a later call: an open failed, or the group's
  /// CPU is isolated and `reach` excluded it.
  struct Unopened {
    bool failed = false;
    bool out_of_reach = false;
  };

  /// `context` and `totals` must outlive this object.
  OpenCpuGroups(const BackendContext& context, EventTotals& totals)
      : context_(&context), totals_(&totals) {}

  /// Reads the events that are not in `wanted` for the last time, and closes them. An unused group
  /// on a CPU that `reach` excludes goes to ParkedGroups, to be closed at the next scrape.
  void keep_only(const CpuGroupList& wanted, Reach reach);
  /// If `cgroup` is null, the events count whole CPUs. A failure on one CPU doesn't affect the
  /// others. A cgroup whose cpuset has only isolated CPUs always gets Reach::all.
  Unopened open_missing(const CpuGroupList& wanted, const Cgroup* cgroup, Reach reach);

  void read();
  /// Call after read(). On each CPU where none of the core PMU's groups runs any more, marks the
  /// largest group unschedulable and asks Retrials to test it. The kernel schedules a cgroup's
  /// groups in order, stops at the first that doesn't fit, and never rotates that group away, so
  /// one group can block all the others. Returns whether any group was marked; if so, call
  /// open_missing().
  bool mark_blockers_unschedulable();
  /// Undoes mark_blockers_unschedulable() for the group. Returns whether the group had been marked;
  /// if so, call open_missing().
  bool mark_schedulable(const CounterGroup& group);
  bool empty() const { return open_.empty(); }

 private:
  /// One open event of a group.
  struct Part {
    uint32_t member;  // the event's index in CpuGroup::group
    Slot slot;
  };
  struct Entry {
    // May belong to an earlier layout, until open_missing() replaces this entry.
    std::shared_ptr<const CpuGroup> cpu_group;
    OpenGroup group;
    std::vector<Part> parts;
    bool is_dummy = false;  // a dummy_group() is open in place of an unschedulable group
    uint64_t starved = 0;   // time enabled since the group last ran, in ns
  };
  using Entries = std::multimap<int, Entry>;  // by CPU

  static void adopt_wanted_group(Entry& entry, const CpuGroupList& wanted);
  void report_open_error(const Cgroup* cgroup, const Error& error);
  bool is_unschedulable(const CpuGroup& cpu_group) const;
  std::vector<Part> missing_parts(const CpuGroup& cpu_group) const;
  std::optional<Error> open(const std::shared_ptr<const CpuGroup>& cpu_group,
                            std::vector<Part> parts, int cgroup_fd);
  void take_over(Entry& successor);
  Entries::iterator close_unused(Entries::iterator entry, Reach reach);
  void read(Entry& entry);
  void add(Entry& entry, std::span<const Count> differences);

  const BackendContext* context_;
  EventTotals* totals_;
  Entries open_;
  CpuGroups unschedulable_;  // marked by mark_blockers_unschedulable()
  std::optional<Clock::time_point> lacks_css_since_;
};

}  // namespace cgmeter
