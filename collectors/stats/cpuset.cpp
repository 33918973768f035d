#include "collectors/stats/factories.h"
#include "collectors/tree/values.h"

namespace cgmeter {
namespace {

constexpr Family kMemoryMigrate{"container_memory_migrate", Family::gauge, Family::count,
                                "1 if pages follow a change of the cpuset's memory nodes, else 0."};

class CpusetCollector final : public Collector {
 public:
  explicit CpusetCollector(const CollectorContext& context) : values_(context) {}

  void collect(const Scrape& scrape, Reading& reading) override {
    if (values_.is_v2(Controller::cpuset)) return;
    for (const Cgroup* cgroup : scrape.cgroups) {
      const Number migrates = values_.setting(*cgroup, Controller::cpuset, "cpuset.memory_migrate",
                                              parse_single_number);
      CgroupSamples(reading, *cgroup).add(kMemoryMigrate, migrates);
    }
  }

 private:
  CgroupValues values_;
};

}  // namespace

std::unique_ptr<Collector> make_cpuset_collector(const CollectorContext& context) {
  return std::make_unique<CpusetCollector>(context);
}

}  // namespace cgmeter
