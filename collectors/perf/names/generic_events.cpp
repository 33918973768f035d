#include "collectors/perf/names/generic_events.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace cgmeter {
namespace {

void add_cache_events(std::vector<GenericEvent>& events) {
  // In the order of perf_hw_cache_id and perf_hw_cache_op_id.
  constexpr std::array kCaches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array kOperations{"load", "store", "prefetch"};
  constexpr std::array kPlurals{"loads", "stores", "prefetches"};
  constexpr uint64_t kMiss = uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16U;
  for (uint64_t cache = 0; cache < kCaches.size(); ++cache) {
    for (uint64_t operation = 0; operation < kOperations.size(); ++operation) {
      const uint64_t config = cache | operation << 8U;
      const auto accesses = fmt::format("{}-{}", kCaches.at(cache), kPlurals.at(operation));
      const auto misses = fmt::format("{}-{}-misses", kCaches.at(cache), kOperations.at(operation));
      events.push_back({accesses, {}, PERF_TYPE_HW_CACHE, config});
      events.push_back({misses, {}, PERF_TYPE_HW_CACHE, config | kMiss});
    }
  }
}

std::vector<GenericEvent> make_generic_events() {
  constexpr uint32_t kSoftware = PERF_TYPE_SOFTWARE;
  constexpr uint32_t kHardware = PERF_TYPE_HARDWARE;
  std::vector<GenericEvent> events{
      {"cpu-clock", {}, kSoftware, PERF_COUNT_SW_CPU_CLOCK},
      {"task-clock", {}, kSoftware, PERF_COUNT_SW_TASK_CLOCK},
      {"page-faults", "faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS},
      {"context-switches", "cs", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES},
      {"cpu-migrations", "migrations", kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS},
      {"minor-faults", {}, kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN},
      {"major-faults", {}, kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
      {"alignment-faults", {}, kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS},
      {"emulation-faults", {}, kSoftware, PERF_COUNT_SW_EMULATION_FAULTS},
      {"cgroup-switches", {}, kSoftware, PERF_COUNT_SW_CGROUP_SWITCHES},
      {"cycles", "cpu-cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES},
      {"instructions", {}, kHardware, PERF_COUNT_HW_INSTRUCTIONS},
      {"cache-references", {}, kHardware, PERF_COUNT_HW_CACHE_REFERENCES},
      {"cache-misses", {}, kHardware, PERF_COUNT_HW_CACHE_MISSES},
      {"branches", "branch-instructions", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
      {"branch-misses", {}, kHardware, PERF_COUNT_HW_BRANCH_MISSES},
      {"bus-cycles", {}, kHardware, PERF_COUNT_HW_BUS_CYCLES},
      {"stalled-cycles-frontend", "idle-cycles-frontend", kHardware,
       PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
      {"stalled-cycles-backend", "idle-cycles-backend", kHardware,
       PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
      {"ref-cycles", {}, kHardware, PERF_COUNT_HW_REF_CPU_CYCLES},
  };
  add_cache_events(events);
  return events;
}

/// Whether the name is a real event in libpfm's tables, Arm's event lists or sysfs that would
/// otherwise be mistaken for a misspelled generic event.
bool is_vendors_lookalike(std::string_view lower) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"cycles-t", "dcache_misses", "dtlb_load_misses", "dtlb_store_misses", "icache_misses",
       "itlb_reloads", "stalled_cycles_backend", "stalled_cycles_frontend"});
  return std::ranges::count(kNames, lower) > 0 ||
         (lower.ends_with("_cycles") && lower != "ref_cycles");
}

}  // namespace

const std::vector<GenericEvent>& generic_events() {
  static const std::vector<GenericEvent> kEvents = make_generic_events();
  return kEvents;
}

const GenericEvent* find_generic_event(std::string_view name) {
  const std::string lower = to_lower(name);
  for (const GenericEvent& event : generic_events()) {
    if (to_lower(event.name) == lower || event.alias == lower) return &event;
  }
  return nullptr;
}

std::optional<std::string> misspelled_generic_name(std::string_view name) {
  constexpr size_t kMaxEdits = 2;
  // Shorter generic names are never suggested: the real event "tsc" is two edits from "cs".
  constexpr size_t kShortestName = 6;
  std::string typed = to_lower(name);
  if (typed.find_first_of(":.") != std::string::npos || is_vendors_lookalike(typed)) return {};
  std::ranges::replace(typed, '_', '-');
  std::optional<std::string> nearest;
  size_t fewest = kMaxEdits + 1;
  for (const GenericEvent& event : generic_events()) {
    for (const std::string& known : {event.name, event.alias.value_or("")}) {
      const size_t edits = edit_distance(typed, to_lower(known));
      if (known.size() < kShortestName || edits >= fewest) continue;
      fewest = edits;
      nearest = known;
    }
  }
  return nearest;
}

}  // namespace cgmeter
