#include <algorithm>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kUnreclaimable{"container_memory_unreclaimable_bytes", Family::gauge,
                                Family::count,
                                "Memory in use that reclaim can't free without swap."};

struct StatSeries {
  stat_figure figure;
  const Family* family;
  LabelSet labels;
};
const auto kStatSeries = std::to_array<StatSeries>({
    {STAT_CACHE, &kMemoryCache},
    {STAT_RSS, &kMemoryRss},
    {STAT_INACTIVE_FILE, &kInactiveFile},
    {STAT_ACTIVE_FILE, &kActiveFile},
    {STAT_MAPPED, &kMemoryMapped},
    {STAT_DIRTY, &kFileDirty},
    {STAT_WRITEBACK, &kFileWriteback},
    {STAT_SCANNED, &kPagesScanned},
    {STAT_STOLEN, &kPagesStolen},
    {STAT_REFAULT_FILE, &kRefaultFile},
    {STAT_REFAULT_ANON, &kRefaultAnon},
    {STAT_SWAP, &kMemorySwap},
    {STAT_KERNEL, &kMemoryKernel},
    {STAT_OWN_FAULTS, &kPageFaults, {{"failure_type", "pgfault"}, {"scope", "container"}}},
    {STAT_OWN_MAJOR_FAULTS, &kPageFaults, {{"failure_type", "pgmajfault"}, {"scope", "container"}}},
    {STAT_FAULTS, &kPageFaults, {{"failure_type", "pgfault"}, {"scope", "hierarchy"}}},
    {STAT_MAJOR_FAULTS, &kPageFaults, {{"failure_type", "pgmajfault"}, {"scope", "hierarchy"}}},
});

class MemoryCollector final : public Collector {
 public:
  explicit MemoryCollector(StatsContext& context)
      : values_(context.values),
        figures_(context.figures),
        proc_(context.proc),
        v2_(values_.is_v2(Controller::memory)) {}

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      if (!values_.has(cgroup, Controller::memory)) continue;
      const Figures stat = figures_.fetch(FIGURES_MEMORY_STAT, cgroup, &scrape);
      for (const auto& [figure, family, labels] : kStatSeries)
        samples.add(*family, stat.at(figure), labels);
      const Figures memory = figures_.fetch(FIGURES_MEMORY, cgroup, &scrape);
      Number usage = memory[MEMORY_USAGE];
      if (v2_ && !usage && cgroup.is_root()) usage = add_root_v2(scrape, stat, samples);
      samples.add(kMemoryPeak, memory[MEMORY_PEAK]);
      samples.add(kMemoryKernel, memory[MEMORY_KERNEL]);
      samples.add(kMemorySwap, memory[MEMORY_SWAP]);
      samples.add(kEventsHigh, memory[MEMORY_EVENTS_HIGH]);
      samples.add(kEventsMax, memory[MEMORY_EVENTS_MAX]);
      samples.add(kMemoryFailcnt,
                  v2_ ? memory[MEMORY_EVENTS_MAX] : failures_v1(scrape, cgroup, memory));
      samples.add(kMemoryUsage, usage);
      if (const Number inactive = stat[STAT_INACTIVE_FILE]; usage && inactive) {
        samples.add(kWorkingSet, *usage - std::min(*usage, *inactive));
      }
      samples.add(kUnreclaimable,
                  v2_ ? unreclaimable_v2(cgroup, usage, stat) : unreclaimable_v1(stat));
    }
  }

  void collect_final(const CgroupSamples& samples) override {
    samples.add(kMemoryPeak, values_.once(samples.cgroup, Controller::memory,
                                          v2_ ? "memory.peak" : "memory.max_usage_in_bytes",
                                          parse_single_number));
  }

  void collect_removed(const CgroupSamples& samples, const RemovedCounts& counts) override {
    samples.add(kMemoryPeak, counts.memory_peak);
  }

 private:
  static Number sum_of(const Figures& stat, std::initializer_list<stat_figure> indexes) {
    uint64_t sum = 0;
    for (const stat_figure index : indexes) {
      if (!stat.at(index)) return std::nullopt;
      sum += stat.at(index).value_or(0);
    }
    return sum;
  }

  /// v1 doesn't tell the kernel's caches from the rest of its memory, so all of that is left out.
  /// The anonymous lists also hold tmpfs and shared memory.
  static Number unreclaimable_v1(const Figures& stat) {
    return sum_of(stat, {STAT_ACTIVE_ANON, STAT_INACTIVE_ANON, STAT_UNEVICTABLE});
  }

  static Number unreclaimable_v2(const Cgroup& cgroup, Number usage, const Figures& stat) {
    // The root's usage has no kernel memory in it.
    const Number reclaimable =
        cgroup.is_root()
            ? sum_of(stat, {STAT_ACTIVE_FILE, STAT_INACTIVE_FILE})
            : sum_of(stat, {STAT_ACTIVE_FILE, STAT_INACTIVE_FILE, STAT_RECLAIMABLE_SLAB});
    if (!usage || !reclaimable) return std::nullopt;
    return *usage - std::min(*usage, *reclaimable);
  }

  /// Each level counts the failures of its own limits.
  Number failures_v1(const Scrape& scrape, const Cgroup& cgroup, const Figures& memory) {
    const Number own = memory[MEMORY_FAILURES];
    const Cgroup* payload = payload_of(cgroup);
    if (!own || payload == nullptr || !values_.has(*payload, Controller::memory)) return own;
    const Number inner = figures_.fetch(FIGURES_MEMORY, *payload, &scrape)[MEMORY_FAILURES];
    return inner ? Number(*own + *inner) : std::nullopt;
  }

  /// The kernel's root has memory.stat and no other file.
  Number add_root_v2(const Scrape& scrape, const Figures& stat, const CgroupSamples& samples) {
    const HostMemory& host = proc_.memory(scrape.number);
    if (host.swap_total && host.swap_free) {
      samples.add(kMemorySwap, *host.swap_total - std::min(*host.swap_total, *host.swap_free));
    }
    const Number cache = stat[STAT_CACHE];
    const Number anonymous = stat[STAT_RSS];
    return cache && anonymous ? Number(*cache + *anonymous) : std::nullopt;
  }

  CgroupValues& values_;
  Fetcher& figures_;
  ProcFiles& proc_;
  bool v2_;
};

}  // namespace

const CollectorFactory make_memory_collector = stateful<MemoryCollector>;

}  // namespace cgmeter
