#include <algorithm>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kMemoryPeak{"container_memory_max_usage_bytes", Family::gauge, Family::count,
                             "The most memory that was ever in use."};
constexpr Family kUnreclaimable{"container_memory_unreclaimable_bytes", Family::gauge,
                                Family::count,
                                "Memory in use that reclaim can't free without swap."};
constexpr Family kMemoryRss{"container_memory_rss", Family::gauge, Family::count,
                            "Anonymous memory, in bytes."};
constexpr Family kMemoryMapped{"container_memory_mapped_file", Family::gauge, Family::count,
                               "Page cache that is mapped into a process, in bytes."};
constexpr Family kMemorySwap{"container_memory_swap", Family::gauge, Family::count,
                             "Swap in use, in bytes."};
constexpr Family kMemoryKernel{"container_memory_kernel_usage", Family::gauge, Family::count,
                               "Kernel memory charged to the cgroup, in bytes."};
constexpr Family kActiveFile{"container_memory_total_active_file_bytes", Family::gauge,
                             Family::count, "Page cache on the active list."};
constexpr Family kInactiveFile{"container_memory_total_inactive_file_bytes", Family::gauge,
                               Family::count, "Page cache on the inactive list."};
constexpr Family kPageFaults{"container_memory_failures_total", Family::counter, Family::count,
                             "Page faults: all of them, and those that needed I/O."};
constexpr Family kEventsMax{"container_memory_events_max_total", Family::counter, Family::count,
                            "Times that memory use reached memory.max."};
constexpr Family kFileDirty{"container_memory_file_dirty_bytes", Family::gauge, Family::count,
                            "Page cache that is waiting to be written."};
constexpr Family kFileWriteback{"container_memory_file_writeback_bytes", Family::gauge,
                                Family::count, "Page cache that is being written."};
constexpr Family kPagesStolen{"container_memory_pgsteal_total", Family::counter, Family::count,
                              "Pages that reclaim freed."};

/// One series, and the key in memory.stat that it comes from. On v1 the keys with "total_" include
/// the descendants, as every key does on v2.
struct StatSeries {
  std::string_view v1_key;
  std::string_view v2_key;
  const Family* family;  ///< null for a key that is only used in a formula
  LabelSet labels;
};
const auto kStatSeries = std::to_array<StatSeries>({
    {"total_cache", "file", &kMemoryCache},
    {"total_rss", "anon", &kMemoryRss},
    {"total_inactive_file", "inactive_file", &kInactiveFile},
    {"total_active_file", "active_file", &kActiveFile},
    {"", "slab_reclaimable", nullptr},
    {"total_unevictable", "", nullptr},
    {"total_active_anon", "", nullptr},
    {"total_inactive_anon", "", nullptr},
    {"total_mapped_file", "file_mapped", &kMemoryMapped},
    {"total_dirty", "file_dirty", &kFileDirty},
    {"total_writeback", "file_writeback", &kFileWriteback},
    {"total_pgscan", "pgscan", &kPagesScanned},
    {"total_pgsteal", "pgsteal", &kPagesStolen},
    {"total_workingset_refault_file", "workingset_refault_file", &kRefaultFile},
    {"total_workingset_refault_anon", "workingset_refault_anon", &kRefaultAnon},
    {"total_swap", "", &kMemorySwap},
    {"", "kernel", &kMemoryKernel},
    {"pgfault", "pgfault", &kPageFaults, {{"failure_type", "pgfault"}, {"scope", "container"}}},
    {"pgmajfault",
     "pgmajfault",
     &kPageFaults,
     {{"failure_type", "pgmajfault"}, {"scope", "container"}}},
    {"total_pgfault",
     "pgfault",
     &kPageFaults,
     {{"failure_type", "pgfault"}, {"scope", "hierarchy"}}},
    {"total_pgmajfault",
     "pgmajfault",
     &kPageFaults,
     {{"failure_type", "pgmajfault"}, {"scope", "hierarchy"}}},
});
/// The first entries of kStatSeries.
enum StatIndex : size_t {
  kCacheSeries,
  kRssSeries,
  kInactiveFileSeries,
  kActiveFileSeries,
  kReclaimableSlab,
  kUnevictable,
  kActiveAnon,
  kInactiveAnon,
};

constexpr auto kMemoryEventKeys = std::to_array<std::string_view>({"high", "max"});

class MemoryCollector final : public Collector {
 public:
  explicit MemoryCollector(StatsContext& context)
      : values_(context), proc_(context.proc), v2_(values_.is_v2(Controller::memory)) {
    for (const StatSeries& series : kStatSeries) {
      const std::string_view key = v2_ ? series.v2_key : series.v1_key;
      if (key.empty()) continue;
      const auto known = std::find(keys_.begin(), keys_.end(), key);
      wanted_.emplace_back(&series - kStatSeries.data(),
                           static_cast<size_t>(known - keys_.begin()));
      if (known == keys_.end()) keys_.push_back(key);
    }
  }

  void collect(const Scrape& scrape) override {
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Cgroup& cgroup = samples.cgroup;
      if (!values_.has(cgroup, Controller::memory)) continue;
      const Stat stat = read_stat(cgroup);
      for (size_t i = 0; i < stat.size(); ++i) {
        const StatSeries& series = kStatSeries.at(i);
        if (series.family != nullptr) samples.add(*series.family, stat.at(i), series.labels);
      }
      const Number usage =
          v2_ ? add_files_v2(scrape, cgroup, stat, samples) : add_files_v1(cgroup, samples);
      samples.add(kMemoryUsage, usage);
      if (const Number inactive = stat[kInactiveFileSeries]; usage && inactive) {
        samples.add(kWorkingSet, *usage - std::min(*usage, *inactive));
      }
      samples.add(kUnreclaimable,
                  v2_ ? unreclaimable_v2(cgroup, usage, stat) : unreclaimable_v1(stat));
    }
  }

  void collect_final(const CgroupSamples& samples) override {
    samples.add(kMemoryPeak,
                number(samples.cgroup, v2_ ? "memory.peak" : "memory.max_usage_in_bytes"));
  }

  void collect_removed(const CgroupSamples& samples, const RemovedCounts& counts) override {
    samples.add(kMemoryPeak, counts.memory_peak);
  }

 private:
  using Stat = std::array<Number, kStatSeries.size()>;  // as kStatSeries

  Stat read_stat(const Cgroup& cgroup) {
    Stat by_key;
    values_.statistic(cgroup, Controller::memory, "memory.stat",
                      [&](std::string_view text) { return parse_keyed(text, keys_, by_key); });
    Stat stat;
    for (const auto& [series, key] : wanted_) stat.at(series) = by_key.at(key);
    return stat;
  }

  static Number sum_of(const Stat& stat, std::initializer_list<StatIndex> indexes) {
    uint64_t sum = 0;
    for (const StatIndex index : indexes) {
      if (!stat.at(index)) return std::nullopt;
      sum += stat.at(index).value_or(0);
    }
    return sum;
  }

  /// v1 doesn't tell the kernel's caches from the rest of its memory, so all of that is left out.
  /// The anonymous lists also hold tmpfs and shared memory.
  static Number unreclaimable_v1(const Stat& stat) {
    return sum_of(stat, {kActiveAnon, kInactiveAnon, kUnevictable});
  }

  static Number unreclaimable_v2(const Cgroup& cgroup, Number usage, const Stat& stat) {
    // The root's usage has no kernel memory in it.
    const Number reclaimable =
        cgroup.is_root() ? sum_of(stat, {kActiveFileSeries, kInactiveFileSeries})
                         : sum_of(stat, {kActiveFileSeries, kInactiveFileSeries, kReclaimableSlab});
    if (!usage || !reclaimable) return std::nullopt;
    return *usage - std::min(*usage, *reclaimable);
  }

  /// A charge that fails counts once: for memory and swap together, which is tried first, or else
  /// for memory. Each level counts the failures of its own limits.
  Number failures_v1(const Cgroup& cgroup) {
    const Number memory = number(cgroup, "memory.failcnt");
    const auto with_swap =
        values_.statistic(cgroup, Controller::memory, "memory.memsw.failcnt", parse_single_number);
    if (!memory || with_swap.failure()) return std::nullopt;
    const uint64_t own = *memory + with_swap.value_or(0);
    const Cgroup* payload = payload_of(cgroup);
    if (payload == nullptr || !values_.has(*payload, Controller::memory)) return own;
    const Number inner = failures_v1(*payload);
    return inner ? Number(own + *inner) : std::nullopt;
  }

  Number number(const Cgroup& cgroup, std::string_view file) {
    return values_.number(cgroup, Controller::memory, file);
  }

  /// Both return the usage.
  Number add_files_v1(const Cgroup& cgroup, const CgroupSamples& samples) {
    samples.add(kMemoryPeak, number(cgroup, "memory.max_usage_in_bytes"));
    samples.add(kMemoryKernel, number(cgroup, "memory.kmem.usage_in_bytes"));
    samples.add(kMemoryFailcnt, failures_v1(cgroup));
    return number(cgroup, "memory.usage_in_bytes");
  }

  Number add_files_v2(const Scrape& scrape, const Cgroup& cgroup, const Stat& stat,
                      const CgroupSamples& samples) {
    const Number usage = number(cgroup, "memory.current");
    if (!usage && cgroup.is_root()) return add_root_v2(scrape, stat, samples);
    samples.add(kMemoryPeak, number(cgroup, "memory.peak"));
    samples.add(kMemorySwap, number(cgroup, "memory.swap.current"));
    const auto [high, max] =
        values_.keyed(cgroup, Controller::memory, "memory.events", kMemoryEventKeys);
    samples.add(kEventsHigh, high);
    samples.add(kEventsMax, max);
    samples.add(kMemoryFailcnt, max);
    return usage;
  }

  /// The kernel's root has memory.stat and no other file.
  Number add_root_v2(const Scrape& scrape, const Stat& stat, const CgroupSamples& samples) {
    const HostMemory& host = proc_.memory(scrape.number);
    if (host.swap_total && host.swap_free) {
      samples.add(kMemorySwap, *host.swap_total - std::min(*host.swap_total, *host.swap_free));
    }
    const Number cache = stat[kCacheSeries];
    const Number anonymous = stat[kRssSeries];
    return cache && anonymous ? Number(*cache + *anonymous) : std::nullopt;
  }

  CgroupValues values_;
  ProcFiles& proc_;
  bool v2_;
  std::vector<std::string_view> keys_;
  std::vector<std::pair<size_t, size_t>> wanted_;  // indexes in kStatSeries and in keys_
};

}  // namespace

const CollectorFactory make_memory_collector = stateful<MemoryCollector>;

}  // namespace cgmeter
