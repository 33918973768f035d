#include "collectors/perf/bpf/bpf_sizes.h"

#include <algorithm>

#include "collectors/perf/bpf/ancestry.h"
#include "collectors/perf/bpf/counters_maps.h"

namespace cgmeter {

uint64_t BpfSizes::bytes(size_t events_per_cpu) const {
  constexpr uint64_t kOverhead = 48 + 32;  // struct htab_elem, and up to two buckets
  const uint64_t charge =
      kOverhead + sizeof(counters_key) + events_per_cpu * sizeof(counters_count);
  constexpr uint64_t kAncestry = kOverhead + sizeof(uint64_t) + sizeof(cgroup_ancestry);
  return 2 * ((charges + spares) * charge + (ancestries + spares) * kAncestry);
}

BpfSizes size_bpf_maps(const BpfNeeds& needs) {
  constexpr uint32_t kUsualEntries = 32768;
  const auto cpus = static_cast<uint32_t>(needs.cpus);
  const uint32_t wanted = needs.entries > 0 ? static_cast<uint32_t>(needs.entries)
                                            : std::max(kUsualEntries, cpus * 2048);
  if (!needs.preallocated) {
    return {wanted, std::min(wanted, kUsualEntries), std::min(64 + 8 * cpus, 1024U)};
  }
  const uint64_t limit = needs.memory_limit.value_or(UINT64_MAX);
  const uint64_t budget = needs.entries > 0 ? limit / 4 : std::min(limit / 8, uint64_t{32} << 20);
  // A cgroup needs one entry in the ancestry map, and one in the charge map for each CPU that it
  // runs on.
  const uint32_t charges_per_ancestry = needs.entries > 0 ? 1 : std::clamp(cpus, 1U, 8U);
  BpfSizes sizes{wanted, std::min(wanted / charges_per_ancestry, kUsualEntries), 1};
  while (sizes.bytes(needs.events_per_cpu) > budget && sizes.charges > 64) {
    sizes.charges -= sizes.charges / 16;
    sizes.ancestries = std::min(sizes.charges / charges_per_ancestry, kUsualEntries);
  }
  return sizes;
}

}  // namespace cgmeter
