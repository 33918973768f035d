#include <fmt/core.h>

#include <iterator>

#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kNumaPages{"container_memory_numa_pages", Family::gauge, Family::count,
                            "Pages of memory on each NUMA node."};

class NumaCollector final : public Collector {
 public:
  explicit NumaCollector(StatsContext& context)
      : values_(context), page_bytes_(static_cast<uint64_t>(::sysconf(_SC_PAGESIZE))) {}

  void collect(const Scrape& scrape) override {
    // v2 counts in bytes, and always with the descendants.
    const bool v2 = values_.is_v2(Controller::memory);
    const auto parse = [&](std::string_view text) { return parse_numa_stat(text, amounts_); };
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      if (!values_.statistic(cgroup, Controller::memory, "memory.numa_stat", parse)) continue;
      for (const NumaAmount& entry : amounts_) {
        const LabelSet labels{{"node", std::to_string(entry.node)},
                              {"scope", v2 || entry.hierarchical ? "hierarchy" : "container"},
                              {"type", entry.type}};
        samples.add(kNumaPages, v2 ? entry.amount / page_bytes_ : entry.amount, labels);
      }
    }
  }

 private:
  CgroupValues values_;
  uint64_t page_bytes_;
  std::vector<NumaAmount> amounts_;
};

}  // namespace

std::unique_ptr<Collector> make_numa_collector(StatsContext& context) {
  return std::make_unique<NumaCollector>(context);
}

}  // namespace cgmeter
