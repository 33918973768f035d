// The figures of a live table of cgroups: rates, shares and levels over one Interval.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// Unset if it was not measured.
using Measure = std::optional<double>;

struct EventRate {
  Measure per_second;  ///< scaled for multiplexing
  Measure coverage;    ///< time running / time enabled; unset for an idle cgroup's hardware event
};

/// One cgroup, or a pod whose own cgroup the filters leave out.
struct RateRow {
  std::shared_ptr<const Identity> identity;
  bool gone = false;
  bool is_workload = false;
  /// A pod whose cgroup is filtered out: the values are sums over its containers.
  bool is_sum = false;
  std::optional<size_t> pod;  ///< a container's pod: an index among the rows

  Measure cpus;         ///< CPU seconds per second
  Measure system_cpus;  ///< the part in the kernel
  Measure cpu_limit;    ///< in CPUs; 0 without a limit
  Measure throttled;    ///< the share of the quota periods in which the quota ran out
  /// The mean number of threads that were waiting for a CPU.
  std::optional<ByWaitCause<double>> waiting_threads;
  std::optional<ByBlockedCause<double>> blocked_threads;  ///< likewise a mean
  Measure
      cpu_pressure;  ///< this and the next two: the share of the time in which some task stalled
  Measure memory_pressure;
  Measure io_pressure;

  Measure working_set;  ///< bytes
  Measure page_cache;
  Measure memory_limit;  ///< 0 without a limit
  Measure memory_share;  ///< the working set over the limit

  Measure read;  ///< this and the next three: bytes per second
  Measure written;
  Measure received;
  Measure sent;

  Measure start_time;   ///< seconds since 1970
  Measure cpu_seconds;  ///< this and the next two: over the cgroup's lifetime
  Measure memory_peak;
  Measure oom_kills;  ///< including the kills in all descendants, even removed ones
  /// A lower bound, for use where oom_kills is unknown: the kills in the cgroup itself and, for a
  /// pod, in those of its containers that are in this reading.
  Measure least_oom_kills;

  std::vector<EventRate> events;  ///< as EventCatalog::events
  std::vector<Measure> formulas;  ///< as Interval::formulas()
};

/// The families that rate_rows() needs of the earlier reading.
std::vector<const Family*> rate_families();

/// A row for each cgroup of the later reading, in the same order, followed by the pods' rows that
/// have RateRow::is_sum.
std::vector<RateRow> rate_rows(const Interval& interval);

}  // namespace cgmeter
