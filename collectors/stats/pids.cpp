#include <unordered_map>

#include "collectors/stats/context.h"
#include "metrics/families.h"
#include "metrics/task_families.h"

namespace cgmeter {
namespace {

class PidsCollector final : public Collector {
 public:
  explicit PidsCollector(StatsContext& context)
      : context_(context), tallies_(context.observers, Until::removed) {}

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      if (&owner_of(samples.cgroup) == &samples.cgroup) add(samples, &scrape);
    }
  }

  void collect_last(const CgroupSamples& samples) override {
    const Cgroup& owner = owner_of(samples.cgroup);
    if (&owner == &samples.cgroup) return add(samples, nullptr);
    add_to_owner(samples.cgroup, owner, nullptr);
  }

 private:
  struct Tally {
    uint64_t added_to_owner = 0;  // how much of this cgroup's count is in its owner's `of_parts`
    uint64_t of_parts = 0;        // for an owner: the sum over its parts_of(), past and present
  };

  void add(const CgroupSamples& samples, const Scrape* scrape) {
    const Number own = context_.figures.refused_forks(samples.cgroup, scrape);
    if (!own) return;
    for (const Cgroup* part : parts_of(samples.cgroup)) add_to_owner(*part, samples.cgroup, scrape);
    const auto tally = tallies_.find(&samples.cgroup);
    const uint64_t refused = *own + (tally != tallies_.end() ? tally->second.of_parts : 0);
    samples.add(kRefusedForks, refused);
    // A verdict on refused forks quotes the limit, which otherwise only `process` reads.
    if (refused > 0 && samples.reading.purpose() == Reading::Purpose::analysis &&
        !context_.settings.collects("process"))
      samples.add(kThreadsMax, context_.process_limit(samples.cgroup));
  }

  void add_to_owner(const Cgroup& part, const Cgroup& owner, const Scrape* scrape) {
    const uint64_t own = context_.figures.refused_forks(part, scrape).value_or(0);
    if (own == 0) return;
    const uint64_t before = std::exchange(tallies_[&part].added_to_owner, own);
    tallies_[&owner].of_parts += own - std::min(own, before);
  }

  StatsContext& context_;
  PerCgroup<Tally> tallies_;
};

}  // namespace

const CollectorFactory make_pids_collector = stateful<PidsCollector>;

}  // namespace cgmeter
