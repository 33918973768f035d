#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "collectors/perf/counter_group.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Notices CPUs that come and go. Events on a CPU that has been offline stay dead, and look just
/// like an idle cgroup's, so the list of online CPUs is not enough: one may have gone and returned
/// between two looks. Each CPU therefore has a sentinel, a group of two events that count nothing,
/// which the kernel breaks up with all the others.
class CpuWatch {
 public:
  /// `announced` is called when the kernel announces a change, so that counting resumes without
  /// waiting for a scrape.
  CpuWatch(const CollectorContext& context, PerfKernel& kernel, std::function<void()> on_uevent);

  /// The CPUs that came, went or did both since the last call. At first that is all of them.
  std::set<int> take_changes();

 private:
  struct Sentinel {
    std::optional<OpenGroup> group;
    DescriptorPool::Lease lease;
  };

  void read_uevents();
  void open_sentinel(int cpu, Sentinel& sentinel);

  CollectorContext context_;
  PerfKernel& kernel_;
  std::function<void()> on_uevent_;
  std::map<int, Sentinel> online_;
  std::set<int> changed_;
  Fd uevents_;
  std::optional<FdWatch> uevent_watch_;
};

}  // namespace cgmeter
