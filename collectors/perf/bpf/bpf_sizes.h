#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cgmeter {

/// The parameters that are fixed when the BPF backend's program is loaded. Changing one means
/// loading a new program.
struct BpfLoadParams {
  size_t events_per_cpu = 1;
  bool calls_helpers = false;  ///< some event's source is COUNTERS_LEADER
  size_t cpu_classes = 1;      ///< see counters_plan

  bool operator==(const BpfLoadParams&) const = default;

  /// The length of a charge, in 64-bit words.
  uint32_t charge_words() const;
  /// How many cgroups one CPU's cache holds: a power of two.
  uint32_t cached_cgroups() const;
  /// The length of one CPU's cache, in 64-bit words.
  uint32_t cache_words() const;
  /// The bytes that one entry takes in the two buffers' maps together, including the kernel's
  /// overhead.
  uint64_t entry_bytes() const;
};

/// The inputs, besides the BpfLoadParams, that decide the capacity of the map of charges.
struct BpfMapLimits {
  size_t entries = 0;  ///< --perf.bpf-entries
  bool preallocated = false;
  std::optional<uint64_t> memory_limit;  ///< of this process, in bytes
};

/// The capacity of one buffer's map. When full, the maps take at most 1/8 of the memory limit, and
/// at most 32 MiB if they are preallocated. With --perf.bpf-entries the only bound is 1/4 of the
/// memory limit, for preallocated maps. During a reload two sets of maps may exist for a moment.
uint32_t bpf_map_entries(const BpfLoadParams& shape, const BpfMapLimits& room);

}  // namespace cgmeter
