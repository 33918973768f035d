#pragma once

#include "base/faults.h"
#include "collectors/perf/event_totals.h"

namespace cgmeter {

/// The groups of one kind that are open for one cgroup, or for the host.
class OpenSites {
 public:
  /// Takes a last reading of the groups whose sites are not `wanted`, and closes them.
  void close_except(const Sites& wanted, EventTotals& totals, Faults& faults);

  /// Opens the sites that are not open yet. Call close_except() with the same sites first. A
  /// failure on one CPU doesn't affect the others. Returns false if any site should be retried.
  bool open_missing(const Sites& wanted, PerfKernel& kernel, int cgroup_fd, EventTotals& totals,
                    Faults& faults);

  void read(EventTotals& totals, Faults& faults);
  bool empty() const { return open_.empty(); }

 private:
  struct Entry {
    std::shared_ptr<const Site> site;
    OpenGroup group;
  };

  static void read(Entry& entry, EventTotals& totals, Faults& faults);

  std::vector<Entry> open_;
};

}  // namespace cgmeter
