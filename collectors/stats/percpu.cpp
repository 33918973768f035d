#include <fmt/core.h>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

class PerCpuCollector final : public Collector {
 public:
  explicit PerCpuCollector(StatsContext& context) : values_(context.values) {}

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) add(samples);
  }

  void collect_last(const CgroupSamples& samples) override {
    if (!samples.cgroup.removed) add(samples);  // the removal record has no per-CPU times
  }

 private:
  void add(const CgroupSamples& samples) {
    const auto parse = [&](std::string_view text) { return parse_number_list(text, usage_); };
    if (values_.is_v2(Controller::cpuacct) ||
        !values_.statistic(samples.cgroup, Controller::cpuacct, "cpuacct.usage_percpu", parse)) {
      return;
    }
    while (labels_.size() < usage_.size()) {
      labels_.push_back({{"cpu", fmt::format("cpu{:02}", labels_.size())}});
    }
    for (size_t cpu = 0; cpu < usage_.size(); ++cpu) {
      // The file lists every possible CPU, and there can be many times more possible CPUs than
      // present CPUs. So CPUs without usage are skipped.
      if (usage_[cpu] > 0) samples.add(kCpuUsage, usage_[cpu], labels_[cpu]);
    }
  }

  CgroupValues& values_;
  std::vector<uint64_t> usage_;
  std::vector<LabelSet> labels_;
};

}  // namespace

const CollectorFactory make_percpu_collector = stateful<PerCpuCollector>;

}  // namespace cgmeter
