#include <fmt/core.h>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

void collect_percpu(StatsContext& context, const Scrape& scrape) {
  std::vector<uint64_t> usage;
  std::vector<LabelSet> labels;
  if (context.values.is_v2(Controller::cpuacct)) return;
  const auto parse = [&](std::string_view text) { return parse_number_list(text, usage); };
  for (const CgroupSamples& samples : scrape.cgroups) {
    if (!context.values.statistic(samples.cgroup, Controller::cpuacct, "cpuacct.usage_percpu",
                                  parse))
      continue;
    while (labels.size() < usage.size()) {
      labels.push_back({{"cpu", fmt::format("cpu{:02}", labels.size())}});
    }
    for (size_t cpu = 0; cpu < usage.size(); ++cpu) {
      // The file has every possible CPU, which can be many times those that are present.
      if (usage[cpu] > 0) samples.add(kCpuUsage, usage[cpu], labels[cpu]);
    }
  }
}

}  // namespace

const CollectorFactory make_percpu_collector = stateless<collect_percpu>;

}  // namespace cgmeter
