#include "collectors/perf/bpf/charge_sums.h"

#include <algorithm>

namespace cgmeter {

void ChargeSums::add_entry(const counters_key& key, std::span<const uint64_t> charge) {
  // If two CPUs add the same cgroup at once, one to the map and one to the spare map, one of the
  // two entries may have no parent ID.
  if (charge[COUNTERS_ID] != 0) parents_[key.cgroup_id] = charge[COUNTERS_ID];
  add(key, charge);
}

void ChargeSums::add_cache(uint32_t cpu_class, std::span<const uint64_t> cache) {
  const size_t length = shape_.charge_words();
  for (size_t place = 0; place < COUNTERS_FIRST_CACHED + shape_.cached_cgroups(); ++place) {
    const auto charge = cache.subspan(COUNTERS_CHARGES + place * length, length);
    add({charge[COUNTERS_ID], cpu_class}, charge);
  }
}

void ChargeSums::add(const counters_key& key, std::span<const uint64_t> charge) {
  const auto counted = charge.subspan(COUNTERS_ELAPSED);
  if (std::all_of(counted.begin(), counted.end(), std::logical_not())) return;
  const auto [sum, is_new] = offsets_[key.cpu_class].try_emplace(key.cgroup_id, words_.size());
  if (is_new) words_.resize(words_.size() + charge.size());
  for (size_t i = COUNTERS_ELAPSED; i < charge.size(); ++i) words_[sum->second + i] += charge[i];
}

void ChargeSums::for_each(const std::function<void(const BpfCounters::Charge&)>& take) const {
  const size_t events = shape_.events_per_cpu;
  std::vector<Count> counts(events);
  std::vector<uint64_t> lineage;
  for (const auto& [cpu_class, offsets] : offsets_) {
    for (const auto& [cgroup_id, offset] : offsets) {
      const auto values = std::span(words_).subspan(offset + COUNTERS_VALUES);
      for (size_t i = 0; i < events; ++i) {
        counts[i] = shape_.calls_helpers
                        ? Count{values[i], values[events + i], values[2 * events + i]}
                        : Count{values[i], 0, 0};
      }
      lineage.clear();
      // Stop at a repeated ID: the BPF program may have read the ancestors of a freed cgroup, so
      // the parent IDs can form a cycle.
      for (uint64_t id = cgroup_id; id != 0 && std::ranges::count(lineage, id) == 0;) {
        lineage.push_back(id);
        const auto parent = parents_.find(id);
        id = parent != parents_.end() ? parent->second : 0;
      }
      take({lineage, static_cast<uint32_t>(cpu_class), words_[offset + COUNTERS_ELAPSED],
            words_[offset + COUNTERS_SWITCHES], counts});
    }
  }
}

}  // namespace cgmeter
