#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "collectors/bpf/skeleton.h"
#include "metrics/count.h"

struct counters_bpf;

namespace cgmeter {

/// The loaded program of counters.bpf.c, with its maps.
class BpfCounters {
 public:
  /// What one cgroup counted on one CPU.
  struct Charge {
    uint64_t cgroup_id;
    std::span<const uint64_t> ancestor_ids;  ///< the root first
    int cpu;
    std::span<const Count> counts;  ///< by the index given to set_event()
  };

  /// `entries` is the capacity in pairs of cgroup and CPU; 0 sizes it by the CPUs.
  static Result<BpfCounters> load(size_t events_per_cpu, size_t entries);

  size_t events_per_cpu() const { return events_per_cpu_; }

  // These return 0 or an errno.

  /// Stops counting on a CPU, and releases its events.
  [[nodiscard]] int stop(int cpu);
  /// Call between stop() and start().
  [[nodiscard]] int set_event(int cpu, size_t index, int event_fd);
  /// Sets `overflows` to the number of times that the CPU has found the maps full.
  [[nodiscard]] int start(int cpu, uint32_t& overflows);
  /// Charges the interval so far to the cgroup that is running on the CPU.
  [[nodiscard]] int flush(int cpu, uint32_t& overflows);
  /// The sum of the CPU's charges that found the maps full.
  [[nodiscard]] int read_overflowed(int cpu, std::span<Count> counts);

  /// From now on flush() switches each CPU to the other buffer.
  void swap_buffers() { buffer_ ^= 1U; }
  /// Empties the buffer that is no longer in use.
  [[nodiscard]] int drain(const std::function<void(const Charge&)>& take);

 private:
  BpfCounters(Skeleton<counters_bpf> program, size_t events_per_cpu)
      : program_(std::move(program)), events_per_cpu_(events_per_cpu) {}

  int command(int cpu, uint64_t what, uint32_t& overflows);

  Skeleton<counters_bpf> program_;
  size_t events_per_cpu_;
  uint32_t buffer_ = 0;
};

}  // namespace cgmeter
