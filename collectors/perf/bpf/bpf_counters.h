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

/// The loaded program of counters.bpf.c, with its maps. Each of a CPU's events has an index, which
/// it keeps for as long as it is open.
class BpfCounters {
 public:
  using Indexes = std::bitset<COUNTERS_MAX_EVENTS>;

  /// What one cgroup counted on one CPU.
  struct Charge {
    uint64_t cgroup_id;
    std::span<const uint64_t> ancestor_ids;  ///< the root first
    int cpu;
    std::span<const Count> counts;  ///< by index
  };

  /// Every index must be below `events_per_cpu`. `entries` is the capacity in pairs of cgroup and
  /// CPU; 0 sizes it by the CPUs. A `predecessor` shares its events, and counts on each CPU until
  /// that CPU's first flush() here.
  static Result<BpfCounters> load(size_t events_per_cpu, size_t entries, const Mounts& mounts,
                                  const BpfCounters* predecessor = nullptr);

  size_t events_per_cpu() const { return events_per_cpu_; }
  /// Whether the task on that CPU is now in another cgroup than the one that it is charged to.
  /// Unlike flush(), it doesn't interrupt the CPU.
  bool task_has_moved(int cpu);
  /// Whether more than half of a map is in use.
  bool is_filling_up() const;

  // These return 0 or an errno.

  /// For an index that is not active.
  [[nodiscard]] int set_event(int cpu, size_t index, int event_fd);
  /// The map keeps an event open until this is called.
  void clear_event(int cpu, size_t index);
  /// Charges the interval so far to the cgroup that is running on the CPU, and at that same moment
  /// changes which events are read. Sets `overflows` to the times that it has found the maps full.
  /// `followers` are enabled and running whenever the index before them is.
  [[nodiscard]] int flush(int cpu, const Indexes& active, const Indexes& followers,
                          uint32_t& overflows);
  /// The sum of the CPU's charges that found the maps full.
  [[nodiscard]] int read_overflowed(int cpu, std::span<Count> counts);

  /// From now on flush() switches each CPU to the other buffer.
  void swap_buffers() { buffer_ ^= 1U; }
  /// Empties the buffer that is no longer in use.
  [[nodiscard]] int drain(const std::function<void(const Charge&)>& take);

 private:
  BpfCounters(Skeleton<counters_bpf> program, size_t events_per_cpu, uint32_t buffer)
      : program_(std::move(program)), events_per_cpu_(events_per_cpu), buffer_(buffer) {}

  /// Runs the control program, on `cpu` unless that is -1.
  int command(int cpu, const std::array<uint64_t, 6>& arguments, uint32_t& answer);

  Skeleton<counters_bpf> program_;
  size_t events_per_cpu_;
  uint32_t buffer_;
};

}  // namespace cgmeter
