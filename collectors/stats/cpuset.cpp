#include "collectors/stats/context.h"

namespace cgmeter {
namespace {

constexpr Family kMemoryMigrate{"container_memory_migrate", Family::gauge, Family::count,
                                "1 if pages follow a change of the cpuset's memory nodes, else 0."};

class CpusetCollector final : public Collector {
 public:
  explicit CpusetCollector(StatsContext& context) : values_(context) {}

  void collect(const Scrape& scrape) override {
    if (values_.is_v2(Controller::cpuset)) return;
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      const Number migrates =
          values_.setting(cgroup, Controller::cpuset, "cpuset.memory_migrate", parse_single_number);
      samples.add(kMemoryMigrate, migrates);
    }
  }

 private:
  CgroupValues values_;
};

}  // namespace

std::unique_ptr<Collector> make_cpuset_collector(StatsContext& context) {
  return std::make_unique<CpusetCollector>(context);
}

}  // namespace cgmeter
