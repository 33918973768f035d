#include <unordered_map>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

class PidsCollector final : public Collector {
 public:
  explicit PidsCollector(StatsContext& context) : values_(context.values) {}

  void removed(const Cgroup& cgroup) override { tallies_.erase(&cgroup); }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      if (&owner_of(samples.cgroup) == &samples.cgroup) add(samples, read_own(samples.cgroup));
    }
  }

  void collect_final(const CgroupSamples& samples) override {
    add_last(samples, read_own(samples.cgroup));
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
    if (&owner == &samples.cgroup) return add(samples, own);
    take_in(samples.cgroup, own.value_or(0), owner);
  }

  void add(const CgroupSamples& samples, Number own) {
    if (!own) return;
    for (const Cgroup* part : parts_of(samples.cgroup)) {
      take_in(*part, read_own(*part).value_or(0), samples.cgroup);
    }
    const auto tally = tallies_.find(&samples.cgroup);
    samples.add(kRefusedForks, *own + (tally != tallies_.end() ? tally->second.of_parts : 0));
  }

  void take_in(const Cgroup& part, uint64_t own, const Cgroup& owner) {
    if (own == 0) return;
    const uint64_t before = std::exchange(tallies_[&part].taken_in, own);
    tallies_[&owner].of_parts += own - std::min(own, before);
  }

  /// Since Linux 6.11, v2's pids.events includes the descendants, and pids.events.local doesn't.
  Number read_own(const Cgroup& cgroup) {
    static constexpr std::array<std::string_view, 1> kKey{"max"};
    std::array<Number, 1> refused;
    const auto read = [&](std::string_view file) {
      return values_.statistic(cgroup, Controller::pids, file, [&](std::string_view text) {
        return parse_keyed(text, kKey, refused);
      });
    };
    const auto local = read("pids.events.local");
    if (!local && !local.failure()) read("pids.events");
    return refused[0];
  }

  CgroupValues& values_;
  std::unordered_map<const Cgroup*, Tally> tallies_;
};

}  // namespace

const CollectorFactory make_pids_collector = stateful<PidsCollector>;

}  // namespace cgmeter
