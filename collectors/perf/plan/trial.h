#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "collectors/perf/plan/counter_group.h"
#include "config/settings.h"

namespace cgmeter {

/// Long enough for every group to be scheduled when multiplexed.
inline constexpr std::chrono::milliseconds kTrialRunTime{300};

/// Whether the group has been on the counters since it was last read.
bool has_run(OpenGroup& group);

/// Finds out which groups a PMU accepts and schedules, by opening them on one of its CPUs.
class Trial {
 public:
  Trial(PerfKernel& kernel, const Topology& topology) : kernel_(kernel), topology_(topology) {}

  /// 0 if the group opens, else the errno. A busy or offline PMU counts as success, because the
  /// backends retry. Throws Failure if the process is out of descriptors or memory.
  int open_error(const CounterGroup& group);
  /// Whether this process has the permission to count at all.
  bool may_count();

  /// Returns the indexes of the groups that open but never run, because other users have pinned too
  /// many counters. Blocks for kTrialRunTime if there is such a group. Groups that are also in
  /// `running` are not tested.
  std::vector<size_t> never_running(const std::vector<CounterGroup>& groups,
                                    const std::vector<CounterGroup>& running,
                                    const std::function<void()>& while_waiting);

 private:
  Result<OpenGroup> open(const CounterGroup& group, OpenGroup::Start start);

  PerfKernel& kernel_;
  const Topology& topology_;
};

}  // namespace cgmeter
