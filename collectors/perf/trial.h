#pragma once

#include <string>
#include <vector>

#include "collectors/perf/counter_group.h"

namespace cgmeter {

/// Finds out what a PMU can do by trying it, on one of its CPUs.
class Trial {
 public:
  Trial(PerfKernel& kernel, const Topology& topology) : kernel_(kernel), topology_(topology) {}

  /// 0 if the group opens, else the errno. A PMU that is busy or offline counts as opening: the
  /// backends try again. Throws std::runtime_error for a shortage, which leaves it undecided.
  int open_error(const CounterGroup& group);

  /// The indexes of those that open and yet never get counters, as others have pinned too many.
  /// Takes 300 ms if there are any.
  std::vector<size_t> never_running(const std::vector<CounterGroup>& groups);

 private:
  Result<OpenGroup> open(const CounterGroup& group, OpenGroup::Start start);

  PerfKernel& kernel_;
  const Topology& topology_;
};

bool is_permission_error(int error);

/// Why this process may not count, and what to do about it.
Error permission_error(const std::string& what, const std::string& procfs);

}  // namespace cgmeter
