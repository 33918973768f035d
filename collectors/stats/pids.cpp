#include <unordered_map>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

class PidsCollector final : public Collector {
 public:
  explicit PidsCollector(StatsContext& context) : figures_(context.figures) {}

  void removed(const Cgroup& cgroup) override { tallies_.erase(&cgroup); }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      if (&owner_of(samples.cgroup) == &samples.cgroup)
        add(samples, read_own(samples.cgroup, &scrape), &scrape);
    }
  }

  void collect_final(const CgroupSamples& samples) override {
    add_last(samples, read_own(samples.cgroup, nullptr));
  }

  void collect_removed(const CgroupSamples& samples, const RemovedCounts& counts) override {
    add_last(samples, counts.refused_forks);
  }

 private:
  struct Tally {
    uint64_t taken_in = 0;  // of its own count, by its owner
    uint64_t of_parts = 0;  // also of those that have been removed
  };

  void add_last(const CgroupSamples& samples, Number own) {
    const Cgroup& owner = owner_of(samples.cgroup);
    if (&owner == &samples.cgroup) return add(samples, own, nullptr);
    take_in(samples.cgroup, own.value_or(0), owner);
  }

  void add(const CgroupSamples& samples, Number own, const Scrape* scrape) {
    if (!own) return;
    for (const Cgroup* part : parts_of(samples.cgroup)) {
      take_in(*part, read_own(*part, scrape).value_or(0), samples.cgroup);
    }
    const auto tally = tallies_.find(&samples.cgroup);
    samples.add(kRefusedForks, *own + (tally != tallies_.end() ? tally->second.of_parts : 0));
  }

  void take_in(const Cgroup& part, uint64_t own, const Cgroup& owner) {
    if (own == 0) return;
    const uint64_t before = std::exchange(tallies_[&part].taken_in, own);
    tallies_[&owner].of_parts += own - std::min(own, before);
  }

  Number read_own(const Cgroup& cgroup, const Scrape* scrape) {
    return figures_.fetch(FIGURES_REFUSED_FORKS, cgroup, scrape)[0];
  }

  Fetcher& figures_;
  std::unordered_map<const Cgroup*, Tally> tallies_;
};

}  // namespace

const CollectorFactory make_pids_collector = stateful<PidsCollector>;

}  // namespace cgmeter
