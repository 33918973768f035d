#include "collectors/perf/bpf/bpf_sizes.h"

#include <algorithm>
#include <bit>

#include "collectors/perf/bpf/counters_maps.h"

namespace cgmeter {

uint32_t BpfLoadParams::charge_words() const {
  return static_cast<uint32_t>(COUNTERS_VALUES + events_per_cpu * (calls_helpers ? 3 : 1));
}

uint32_t BpfLoadParams::cached_cgroups() const {
  constexpr uint32_t kMaxCachedWords = 384;
  return std::clamp(std::bit_floor(kMaxCachedWords / charge_words()), 2U, 32U);
}

uint32_t BpfLoadParams::cache_words() const {
  constexpr uint32_t kPaddingWords = 8;  // so that no two CPUs write the same cache line
  return COUNTERS_CHARGES + (COUNTERS_FIRST_CACHED + cached_cgroups()) * charge_words() +
         kPaddingWords;
}

uint64_t BpfLoadParams::entry_bytes() const {
  constexpr uint64_t kOverhead = 48 + 32;  // struct htab_elem, and up to two buckets
  return 2 * (kOverhead + sizeof(counters_key) + charge_words() * sizeof(uint64_t));
}

uint32_t bpf_map_entries(const BpfLoadParams& shape, const BpfMapLimits& room) {
  constexpr uint64_t kDefaultEntries = 32768;
  constexpr uint64_t kDefaultPreallocatedEntries = 16384;
  constexpr uint64_t kEntriesPerClass = 2048;
  constexpr uint64_t kMinEntries = 64;
  constexpr uint64_t kMaxPreallocatedBytes = uint64_t{32} << 20;
  const uint64_t limit = room.memory_limit.value_or(UINT64_MAX);
  uint64_t wanted = std::max(room.preallocated ? kDefaultPreallocatedEntries : kDefaultEntries,
                             shape.cpu_classes * kEntriesPerClass);
  uint64_t bytes = std::min(limit / 8, room.preallocated ? kMaxPreallocatedBytes : UINT64_MAX);
  if (room.entries > 0) {
    wanted = room.entries;
    bytes = room.preallocated ? limit / 4 : UINT64_MAX;
  }
  return static_cast<uint32_t>(
      std::min(wanted, std::max(bytes / shape.entry_bytes(), kMinEntries)));
}

}  // namespace cgmeter
