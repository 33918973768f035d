#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "collectors/bpf/skeleton.h"
#include "collectors/bpf/switch_hook.h"
#include "collectors/kernel/cgroup_mounts.h"
#include "collectors/perf/bpf/bpf_sizes.h"
#include "collectors/perf/bpf/counters_maps.h"
#include "metrics/count.h"

struct counters_bpf;

namespace cgmeter {

/// The class of each CPU: see counters_plan.
using ClassByCpu = std::map<int, uint32_t>;

/// The loaded program of counters.bpf.c, with its maps. Each open event of a CPU has an index in
/// that CPU's part of the perf event array, and keeps the index until the event is closed.
class BpfCounters {
 public:
  /// The counts of one cgroup on the CPUs of one class. They also belong to the cgroup's ancestors.
  struct Charge {
    /// The cgroup that ran, and then its ancestors. Empty for counts that have no cgroup because
    /// the map was full.
    std::span<const uint64_t> cgroup_ids;
    uint32_t cpu_class;
    uint64_t elapsed_ns;  ///< how long the cgroup ran
    uint64_t switches;
    /// Indexed by event. The value is set only for the sources COUNTERS_DIRECT_READ,
    /// COUNTERS_LEADER and COUNTERS_FOLLOWER, and the times enabled and running only for the last
    /// two.
    std::span<const Count> counts;
  };
  struct Drained {
    size_t entries = 0;
    uint64_t overflows = 0;  ///< charges that found the map full
  };

  /// `entries` is --perf.bpf-entries. If a `predecessor` is given, the new program shares its perf
  /// event array, and the predecessor keeps counting on each CPU until the new program's first
  /// flush() on that CPU.
  static Result<std::unique_ptr<BpfCounters>> load(const BpfLoadParams& shape, size_t entries,
                                                   const Mounts& mounts,
                                                   const BpfCounters* predecessor = nullptr);

  BpfCounters(Skeleton<counters_bpf> program, std::unique_ptr<SwitchHook> hook,
              const BpfLoadParams& shape, uint32_t buffer)
      : program_(std::move(program)), hook_(std::move(hook)), shape_(shape), buffer_(buffer) {}

  const BpfLoadParams& shape() const { return shape_; }
  /// Whether the task running on `cpu` has been moved out of the cgroup that is being charged for
  /// it. Unlike flush(), this doesn't interrupt the CPU.
  bool task_has_moved(int cpu);
  /// Whether more than half of the map is in use.
  bool is_filling_up(const ClassByCpu& cpus) const;

  /// Stores the event in the perf event array. The program must not be reading that index. Returns
  /// 0 or an errno.
  [[nodiscard]] int set_event(int cpu, size_t index, int event_fd);
  /// The perf event array holds a reference that keeps the event open until this is called. The
  /// program must not be reading that index.
  void clear_event(int cpu, size_t index);
  /// Charges the counts since the CPU's last charge to the cgroup that is running there, and
  /// switches the CPU to `plan` in the same run of the program. `plan.buffer` is ignored. Returns 0
  /// or an errno.
  [[nodiscard]] int flush(int cpu, const counters_plan& plan);
  /// Stops the counting on a CPU that flush() can't reach. Returns 0 or an errno.
  [[nodiscard]] int stop(int cpu);

  /// After this call, flush() switches its CPU to the other buffer.
  void swap_buffers() { buffer_ ^= 1U; }
  /// Passes each charge of the inactive buffer to `take`, and empties that buffer.
  Result<Drained> drain(const ClassByCpu& cpus, const std::function<void(const Charge&)>& take);

 private:
  /// Returns 0 or an errno.
  int read_cache(int cpu, uint32_t buffer, std::span<uint64_t> cache) const;

  Skeleton<counters_bpf> program_;
  std::unique_ptr<SwitchHook> hook_;
  BpfLoadParams shape_;
  uint32_t buffer_;
};

}  // namespace cgmeter
