#include <unistd.h>

#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kNumaPages{"container_memory_numa_pages", Family::gauge, Family::count,
                            "Pages of memory on each NUMA node."};

void collect_numa(StatsContext& context, const Scrape& scrape) {
  const auto page_bytes = static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  std::vector<NumaAmount> amounts;
  // v2 reports bytes instead of pages, and always includes the descendants.
  const bool v2 = context.values.is_v2(Controller::memory);
  const auto parse = [&](std::string_view text) { return parse_numa_stat(text, amounts); };
  for (const CgroupSamples& samples : scrape.cgroups) {
    amounts.clear();
    context.values.statistic(samples.cgroup, Controller::memory, "memory.numa_stat", parse);
    for (const NumaAmount& entry : amounts) {
      const LabelSet labels{{"node", std::to_string(entry.node)},
                            {"scope", v2 || entry.hierarchical ? "hierarchy" : "container"},
                            {"type", entry.type}};
      samples.add(kNumaPages, v2 ? entry.amount / page_bytes : entry.amount, labels);
    }
  }
}

}  // namespace

const CollectorFactory make_numa_collector = stateless<collect_numa>;

}  // namespace cgmeter
