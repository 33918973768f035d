#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cgmeter {

/// What decides the size of the BPF backend's maps.
struct BpfNeeds {
  size_t cpus = 0;  ///< the number of possible CPUs, online or not
  size_t events_per_cpu = 0;
  size_t entries = 0;  ///< --perf.bpf-entries
  bool preallocated = false;
  std::optional<uint64_t> memory_limit;  ///< of this process, in bytes
};

/// The capacities of one of the two buffers.
struct BpfSizes {
  uint32_t charges = 0;     ///< pairs of cgroup and CPU
  uint32_t ancestries = 0;  ///< cgroups
  uint32_t spares = 0;      ///< entries in each of the two spare maps

  /// The memory that both buffers take when full, including the kernel's overhead.
  uint64_t bytes(size_t events_per_cpu) const;
};

/// Preallocated maps are limited to 32 MiB or 1/8 of the memory limit, whichever is less. If
/// --perf.bpf-entries is set, they are limited to 1/4 of the memory limit instead. During a reload
/// two sets of maps may exist for a moment.
BpfSizes size_bpf_maps(const BpfNeeds& needs);

}  // namespace cgmeter
