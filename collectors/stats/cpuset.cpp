#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kMemoryMigrate{"container_memory_migrate", Family::gauge, Family::count,
                                "1 if pages follow a change of the cpuset's memory nodes, else 0."};

void collect_cpuset(StatsContext& context, const Scrape& scrape) {
  if (context.values.is_v2(Controller::cpuset)) return;
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Number migrates = context.values.setting(samples.cgroup, Controller::cpuset,
                                                   "cpuset.memory_migrate", parse_single_number);
    samples.add(kMemoryMigrate, migrates);
  }
}

}  // namespace

const CollectorFactory make_cpuset_collector = stateless<collect_cpuset>;

}  // namespace cgmeter
