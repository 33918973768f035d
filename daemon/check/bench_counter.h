#pragma once

#include <vector>

#include "collectors/perf/plan/counter_group.h"
#include "daemon/check/microbenchmarks.h"

namespace cgmeter {

/// One event's count in one run of a workload.
struct BenchCount {
  double count = 0;
  double work = 0;     ///< in the workload's unit
  double seconds = 0;  ///< the thread's CPU time, by the scheduler's clock
};

/// Runs the workload `runs` times while the group counts the calling thread on `cpu`. An uncore
/// group counts everything that its PMU sees. Returns each member's count in the shortest run,
/// which interrupts and other tasks disturbed least. Throws what the workload throws.
Result<std::vector<BenchCount>> count_bench(const CounterGroup& group, int cpu,
                                            Microbenchmark& benchmark, int runs);

}  // namespace cgmeter
