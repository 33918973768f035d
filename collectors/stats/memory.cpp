#include <algorithm>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kUnreclaimable{"container_memory_unreclaimable_bytes", Family::gauge,
                                Family::count,
                                "Memory in use that reclaim can't free without swap."};

struct StatSeries {
  Number memory_stat_figures::*field;
  const Family* family;
  LabelSet labels;
};
const auto kStatSeries = std::to_array<StatSeries>({
    {&memory_stat_figures::cache, &kMemoryCache},
    {&memory_stat_figures::rss, &kMemoryRss},
    {&memory_stat_figures::inactive_file, &kInactiveFile},
    {&memory_stat_figures::active_file, &kActiveFile},
    {&memory_stat_figures::mapped, &kMemoryMapped},
    {&memory_stat_figures::dirty, &kFileDirty},
    {&memory_stat_figures::writeback, &kFileWriteback},
    {&memory_stat_figures::scanned, &kPagesScanned},
    {&memory_stat_figures::stolen, &kPagesStolen},
    {&memory_stat_figures::refault_file, &kRefaultFile},
    {&memory_stat_figures::refault_anon, &kRefaultAnon},
    {&memory_stat_figures::swap, &kMemorySwap},
    {&memory_stat_figures::kernel, &kMemoryKernel},
    {&memory_stat_figures::own_faults,
     &kPageFaults,
     {{"failure_type", "pgfault"}, {"scope", "container"}}},
    {&memory_stat_figures::own_major_faults,
     &kPageFaults,
     {{"failure_type", "pgmajfault"}, {"scope", "container"}}},
    {&memory_stat_figures::faults,
     &kPageFaults,
     {{"failure_type", "pgfault"}, {"scope", "hierarchy"}}},
    {&memory_stat_figures::major_faults,
     &kPageFaults,
     {{"failure_type", "pgmajfault"}, {"scope", "hierarchy"}}},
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
      const memory_stat_figures stat = figures_.memory_stat(cgroup, scrape);
      for (const auto& [field, family, labels] : kStatSeries)
        samples.add(*family, stat.*field, labels);
      const memory_figures memory = figures_.memory(cgroup, scrape);
      Number usage = memory.usage;
      if (v2_ && !usage && cgroup.is_root()) usage = add_root_v2(scrape, stat, samples);
      samples.add(kMemoryPeak, memory.peak);
      samples.add(kMemoryKernel, memory.kernel);
      samples.add(kMemorySwap, memory.swap);
      samples.add(kEventsHigh, memory.events_high);
      samples.add(kEventsMax, memory.events_max);
      samples.add(kMemoryFailcnt, v2_ ? memory.events_max : failures_v1(scrape, cgroup, memory));
      samples.add(kMemoryUsage, usage);
      samples.add(kWorkingSet, working_set(usage, stat));
      samples.add(kUnreclaimable,
                  v2_ ? unreclaimable_v2(cgroup, usage, stat) : unreclaimable_v1(stat));
    }
  }

  void collect_last(const CgroupSamples& samples) override {
    samples.add(kMemoryPeak, figures_.last_memory_peak(samples.cgroup));
  }

 private:
  static Number sum_of(std::initializer_list<Number> parts) {
    uint64_t sum = 0;
    for (const Number part : parts) {
      if (!part) return std::nullopt;
      sum += *part;
    }
    return sum;
  }

  /// v1 doesn't distinguish reclaimable slab from other kernel memory, so all kernel memory is left
  /// out. The anonymous LRU lists also hold tmpfs and shared memory.
  static Number unreclaimable_v1(const memory_stat_figures& stat) {
    return sum_of({stat.active_anon, stat.inactive_anon, stat.unevictable});
  }

  static Number unreclaimable_v2(const Cgroup& cgroup, Number usage,
                                 const memory_stat_figures& stat) {
    // The root's usage, from add_root_v2(), excludes kernel memory, so slab is not subtracted.
    const Number reclaimable =
        cgroup.is_root() ? sum_of({stat.active_file, stat.inactive_file})
                         : sum_of({stat.active_file, stat.inactive_file, stat.reclaimable_slab});
    if (!usage || !reclaimable) return std::nullopt;
    return *usage - std::min(*usage, *reclaimable);
  }

  /// Adds the failcnt of the container's payload_of(), because each cgroup counts only the charges
  /// that failed at its own limits.
  Number failures_v1(const Scrape& scrape, const Cgroup& cgroup, const memory_figures& memory) {
    const Number own = memory.failures;
    const Cgroup* payload = payload_of(cgroup);
    if (!own || payload == nullptr || !values_.has(*payload, Controller::memory)) return own;
    const Number inner = figures_.memory(*payload, scrape).failures;
    return inner ? Number(*own + *inner) : std::nullopt;
  }

  /// The real v2 root cgroup has memory.stat, but no memory.current or memory.swap.current. Adds
  /// the root's swap sample from /proc/meminfo, and returns the page cache plus anonymous memory as
  /// the root's usage.
  Number add_root_v2(const Scrape& scrape, const memory_stat_figures& stat,
                     const CgroupSamples& samples) {
    const HostMemory& host = proc_.memory(scrape.number);
    if (host.swap_total && host.swap_free) {
      samples.add(kMemorySwap, *host.swap_total - std::min(*host.swap_total, *host.swap_free));
    }
    const Number cache = stat.cache;
    const Number anonymous = stat.rss;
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
