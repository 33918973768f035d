#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <span>

#include "collectors/bpf/skeleton.h"
#include "collectors/kernel/cgroup_mounts.h"
#include "collectors/perf/bpf/counters_maps.h"
#include "metrics/count.h"

struct counters_bpf;

namespace cgmeter {

/// The loaded program of counters.bpf.c, with its maps. Each open event of a CPU has an index in
/// that CPU's part of the perf event array, and keeps the index until the event is closed.
class BpfCounters {
 public:
  using Indexes = std::bitset<COUNTERS_MAX_EVENTS>;

  /// What one cgroup counted on one CPU.
  struct Charge {
    uint64_t cgroup_id;
    std::span<const uint64_t> ancestor_ids;  ///< the root first
    int cpu;
    std::span<const Count> counts;  ///< by the events' indexes
  };

  /// Every index must be below `events_per_cpu`. `entries` is the capacity in pairs of cgroup and
  /// CPU; 0 derives the capacity from the number of CPUs. If a `predecessor` is given, the new
  /// program shares its perf event array, and the predecessor keeps counting on each CPU until the
  /// new program's first flush() on that CPU.
  static Result<BpfCounters> load(size_t events_per_cpu, size_t entries, const Mounts& mounts,
                                  const BpfCounters* predecessor = nullptr);

  size_t events_per_cpu() const { return events_per_cpu_; }
  /// Whether the task running on `cpu` has been moved out of the cgroup that is being charged for
  /// it. Unlike flush(), this doesn't interrupt the CPU.
  bool task_has_moved(int cpu);
  /// Whether more than half of a map is in use.
  bool is_filling_up() const;

  // These return 0 or an errno.

  /// Stores the event in the perf event array. The program must not be reading that index.
  [[nodiscard]] int set_event(int cpu, size_t index, int event_fd);
  /// The perf event array holds a reference that keeps the event open until this is called.
  void clear_event(int cpu, size_t index);
  /// Charges the counts since the CPU's last charge to the cgroup that is running there, and in the
  /// same step makes `active` the set of events that the program reads. Each event in `followers`
  /// is enabled and running whenever the event at the previous index is, so the program reuses that
  /// event's times. Sets `overflows` to the number of charges on this CPU that have found the maps
  /// full.
  [[nodiscard]] int flush(int cpu, const Indexes& active, const Indexes& followers,
                          uint32_t& overflows);
  /// Reads the cumulative counts of this CPU that no cgroup got because the maps were full.
  [[nodiscard]] int read_overflowed(int cpu, std::span<Count> counts);

  /// After this call, flush() switches its CPU to the other buffer.
  void swap_buffers() { buffer_ ^= 1U; }
  /// Passes each entry of the inactive buffer to `take`, and empties that buffer.
  [[nodiscard]] int drain(const std::function<void(const Charge&)>& take);

 private:
  BpfCounters(Skeleton<counters_bpf> program, size_t events_per_cpu, uint32_t buffer)
      : program_(std::move(program)), events_per_cpu_(events_per_cpu), buffer_(buffer) {}

  /// Runs the control program on `cpu`, or on the calling thread's CPU if `cpu` is -1.
  int command(int cpu, const std::array<uint64_t, 6>& arguments, uint32_t& answer);

  Skeleton<counters_bpf> program_;
  size_t events_per_cpu_;
  uint32_t buffer_;
};

}  // namespace cgmeter
