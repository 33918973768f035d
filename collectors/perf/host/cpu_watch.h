#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "collectors/perf/plan/counter_group.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// Detects CPU hotplug. Once a CPU has been offline its events never count again, which looks just
/// like an idle cgroup. The list of online CPUs is not enough, as a CPU can go offline and return
/// between two checks. So each CPU has a sentinel: a group of two dummy events, which the kernel
/// splits, like every group, when the CPU goes offline.
class CpuWatch {
 public:
  /// `on_uevent` is called when the kernel reports a hotplug, so that counting resumes without
  /// waiting for a scrape. `topology` must outlive this object. A CPU that --perf.cpus excludes has
  /// no sentinel.
  CpuWatch(const CollectorContext& context, PerfKernel& kernel, const Topology& topology,
           std::function<void()> on_uevent);

  /// The CPUs that went online or offline since the last call.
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
  const Topology& topology_;
  std::function<void()> on_uevent_;
  std::map<int, Sentinel> online_;
  std::set<int> changed_;
  Fd uevents_;
  std::optional<FdWatch> uevent_watch_;
};

}  // namespace cgmeter
