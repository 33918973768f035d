#include <fmt/core.h>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

class PerCpuCollector final : public Collector {
 public:
  explicit PerCpuCollector(StatsContext& context) : values_(context) {}

  void collect(const Scrape& scrape) override {
    if (values_.is_v2(Controller::cpuacct)) return;
    const auto parse = [&](std::string_view text) { return parse_number_list(text, usage_); };
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      if (!values_.statistic(cgroup, Controller::cpuacct, "cpuacct.usage_percpu", parse)) continue;
      while (labels_.size() < usage_.size()) {
        labels_.push_back({{"cpu", fmt::format("cpu{:02}", labels_.size())}});
      }
      for (size_t cpu = 0; cpu < usage_.size(); ++cpu) {
        // The file has every possible CPU, which can be many times those that are present.
        if (usage_[cpu] > 0) samples.add(kCpuUsage, usage_[cpu], labels_[cpu]);
      }
    }
  }

 private:
  CgroupValues values_;
  std::vector<uint64_t> usage_;
  std::vector<LabelSet> labels_;
};

}  // namespace

std::unique_ptr<Collector> make_percpu_collector(StatsContext& context) {
  return std::make_unique<PerCpuCollector>(context);
}

}  // namespace cgmeter
