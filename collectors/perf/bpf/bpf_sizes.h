#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cgmeter {

/// What decides the size of the BPF backend's maps.
struct BpfNeeds {
  size_t cpus = 0;  ///< possible ones
  size_t events_per_cpu = 0;
  size_t entries = 0;  ///< --perf.bpf-entries
  bool preallocated = false;
  std::optional<uint64_t> memory_limit;  ///< of this process, in bytes
};

/// The capacities of one of the two buffers.
struct BpfSizes {
  uint32_t charges = 0;     ///< pairs of cgroup and CPU
  uint32_t ancestries = 0;  ///< cgroups
  uint32_t spares = 0;      ///< of each

  /// Of both buffers when they are full, with the kernel's overhead.
  uint64_t bytes(size_t events_per_cpu) const;
};

/// Preallocated maps take at most 32 MiB and an eighth of the memory limit, or with an explicit
/// number of entries a quarter of the limit. A reload may hold two sets for a moment.
BpfSizes size_bpf_maps(const BpfNeeds& needs);

}  // namespace cgmeter
