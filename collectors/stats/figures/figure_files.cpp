#include "collectors/stats/figures/figure_files.h"

#include <algorithm>

namespace cgmeter {
namespace {

/// The keys in memory.stat on v1 and on v2, in the order of stat_figure.
constexpr std::array<std::array<std::string_view, 2>, MOST_FIGURES> kMemoryStatKeys{{
    {"total_cache", "file"},
    {"total_rss", "anon"},
    {"total_inactive_file", "inactive_file"},
    {"total_active_file", "active_file"},
    {"", "slab_reclaimable"},
    {"total_unevictable", ""},
    {"total_active_anon", ""},
    {"total_inactive_anon", ""},
    {"total_mapped_file", "file_mapped"},
    {"total_dirty", "file_dirty"},
    {"total_writeback", "file_writeback"},
    {"total_pgscan", "pgscan"},
    {"total_pgsteal", "pgsteal"},
    {"total_workingset_refault_file", "workingset_refault_file"},
    {"total_workingset_refault_anon", "workingset_refault_anon"},
    {"total_swap", ""},
    {"", "kernel"},
    {"pgfault", "pgfault"},
    {"pgmajfault", "pgmajfault"},
    {"total_pgfault", "pgfault"},
    {"total_pgmajfault", "pgmajfault"},
}};

Number from_microseconds(Number time) {
  return multiplied(time, kNanosecondsPerMicrosecond);
}

}  // namespace

FigureFiles::FigureFiles(const CollectorContext& context, ProcFiles& proc, ProcessTable& processes)
    : context_(context), values_(context), proc_(proc), processes_(processes) {
  for (size_t figure = 0; figure < kMemoryStatKeys.size(); ++figure) {
    const std::string_view key =
        kMemoryStatKeys.at(figure).at(values_.is_v2(Controller::memory) ? 1 : 0);
    if (key.empty()) continue;
    const auto known = std::ranges::find(stat_keys_, key);
    stat_sources_.emplace_back(figure, static_cast<size_t>(known - stat_keys_.begin()));
    if (known == stat_keys_.end()) stat_keys_.push_back(key);
  }
}

Figures FigureFiles::read(figure_set set, const Cgroup& cgroup, const Scrape* scrape) {
  switch (set) {
    case FIGURES_CPU_V2:
      return cpu_v2(cgroup);
    case FIGURES_CPU_TIME_V1:
      return cpu_time_v1(cgroup);
    case FIGURES_THROTTLING_V1:
      return throttling_v1(cgroup);
    case FIGURES_CPU_LIMITS:
      return cpu_limits(cgroup);
    case FIGURES_MEMORY_LIMITS:
      return memory_limits(cgroup);
    case FIGURES_MEMORY:
      return values_.is_v2(Controller::memory) ? memory_v2(cgroup) : memory_v1(cgroup);
    case FIGURES_MEMORY_STAT:
      return memory_stat(cgroup);
    case FIGURES_STALLS:
      return stalls(cgroup);
    case FIGURES_REFUSED_FORKS:
      return refused_forks(cgroup);
    default:
      return scrape != nullptr ? tasks(cgroup, *scrape) : Figures();
  }
}

Figures FigureFiles::cpu_v2(const Cgroup& cgroup) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"usage_usec", "user_usec", "system_usec", "nr_periods", "nr_throttled", "throttled_usec",
       "nr_bursts", "burst_usec"});
  Figures cpu;
  std::ranges::copy(values_.keyed(cgroup, Controller::unified, "cpu.stat", kKeys), cpu.begin());
  for (const cpu_figure time : {CPU_USAGE, CPU_USER, CPU_SYSTEM, CPU_THROTTLED, CPU_BURST})
    cpu.at(time) = from_microseconds(cpu.at(time));
  return cpu;
}

Figures FigureFiles::cpu_time_v1(const Cgroup& cgroup) {
  constexpr uint64_t kNanosecondsPerTick = 10'000'000;  // USER_HZ is 100
  constexpr auto kKeys = std::to_array<std::string_view>({"user", "system"});
  const Number usage = values_.number(cgroup, Controller::cpuacct, "cpuacct.usage");
  const auto [user, system] = values_.keyed(cgroup, Controller::cpuacct, "cpuacct.stat", kKeys);
  return {usage, multiplied(user, kNanosecondsPerTick), multiplied(system, kNanosecondsPerTick)};
}

Figures FigureFiles::throttling_v1(const Cgroup& cgroup) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"nr_periods", "nr_throttled", "throttled_time", "nr_bursts", "burst_time"});
  Figures cpu;
  std::ranges::copy(values_.keyed(cgroup, Controller::cpu, "cpu.stat", kKeys), &cpu[CPU_PERIODS]);
  return cpu;
}

Figures FigureFiles::cpu_limits(const Cgroup& cgroup) {
  const auto read = [&](std::string_view file) -> Number {
    return values_.setting(cgroup, Controller::cpu, file, parse_single_number);
  };
  Figures limits;
  if (values_.is_v2(Controller::cpu)) {
    if (const auto max = values_.setting(cgroup, Controller::cpu, "cpu.max", parse_cpu_max))
      limits = {max->quota_us, max->period_us};
    limits[CPU_WEIGHT] = read("cpu.weight");
  } else {
    limits = {values_.limit(cgroup, Controller::cpu, "cpu.cfs_quota_us"), read("cpu.cfs_period_us"),
              read("cpu.shares")};
  }
  if (limits[CPU_QUOTA_US] == kUnlimited) limits[CPU_QUOTA_US].reset();
  return limits;
}

Figures FigureFiles::memory_limits(const Cgroup& cgroup) {
  const auto read = [&](std::string_view file) {
    const Number limit = values_.limit(cgroup, Controller::memory, file);
    return limit > LARGEST_MEMORY_LIMIT ? 0 : limit;
  };
  if (values_.is_v2(Controller::memory))
    return {read("memory.max"), read("memory.swap.max"), read("memory.low"), read("memory.min")};
  return {read("memory.limit_in_bytes"), read("memory.memsw.limit_in_bytes"),
          read("memory.soft_limit_in_bytes")};
}

Figures FigureFiles::memory_v1(const Cgroup& cgroup) {
  const auto read = [&](std::string_view file) {
    return values_.statistic(cgroup, Controller::memory, file, parse_single_number);
  };
  Figures memory;
  memory[MEMORY_PEAK] = read("memory.max_usage_in_bytes");
  memory[MEMORY_KERNEL] = read("memory.kmem.usage_in_bytes");
  // A charge that fails counts once: for memory and swap together, which is tried first, or else
  // for memory.
  const Number alone = read("memory.failcnt");
  const auto with_swap = read("memory.memsw.failcnt");
  if (alone && !with_swap.failure()) memory[MEMORY_FAILURES] = *alone + with_swap.value_or(0);
  memory[MEMORY_USAGE] = read("memory.usage_in_bytes");
  return memory;
}

Figures FigureFiles::memory_v2(const Cgroup& cgroup) {
  constexpr auto kKeys = std::to_array<std::string_view>({"high", "max"});
  Figures memory;
  memory[MEMORY_USAGE] = values_.number(cgroup, Controller::memory, "memory.current");
  memory[MEMORY_PEAK] = values_.number(cgroup, Controller::memory, "memory.peak");
  memory[MEMORY_SWAP] = values_.number(cgroup, Controller::memory, "memory.swap.current");
  std::ranges::copy(values_.keyed(cgroup, Controller::memory, "memory.events", kKeys),
                    &memory[MEMORY_EVENTS_HIGH]);
  return memory;
}

Figures FigureFiles::memory_stat(const Cgroup& cgroup) {
  Figures by_key;
  values_.statistic(cgroup, Controller::memory, "memory.stat",
                    [&](std::string_view text) { return parse_keyed(text, stat_keys_, by_key); });
  Figures stat;
  for (const auto& [figure, key] : stat_sources_) stat.at(figure) = by_key.at(key);
  return stat;
}

std::array<Number, 2> FigureFiles::pressure(const Cgroup& cgroup, std::string_view resource) {
  Pressure pressure;
  const auto parse = [&](std::string_view text) { return parse_pressure(text, pressure); };
  values_.statistic(cgroup, Controller::unified, std::string(resource) + ".pressure", parse);
  if (!pressure.some_us && !pressure.full_us && cgroup.is_root())
    proc_.parsed(("pressure/" + std::string(resource)).c_str(), parse);
  return {from_microseconds(pressure.some_us), from_microseconds(pressure.full_us)};
}

Figures FigureFiles::stalls(const Cgroup& cgroup) {
  const auto [memory_some, memory_full] = pressure(cgroup, "memory");
  const auto [io_some, io_full] = pressure(cgroup, "io");
  return {memory_some, memory_full, io_some, io_full};
}

// Since Linux 6.11, v2's pids.events includes the descendants, and pids.events.local doesn't.
Figures FigureFiles::refused_forks(const Cgroup& cgroup) {
  static constexpr std::array<std::string_view, 1> kKey{"max"};
  Figures refused;
  const auto read = [&](std::string_view file) {
    return values_.statistic(cgroup, Controller::pids, file, [&](std::string_view text) {
      return parse_keyed(text, kKey, refused);
    });
  };
  const auto local = read("pids.events.local");
  if (!local && !local.failure()) read("pids.events");
  return refused;
}

// Netlink's CGROUPSTATS would take one call for a v1 cgroup, but since Linux 6.1 it misses every
// task in a freezable sleep, such as nanosleep or a futex.
Figures FigureFiles::tasks(const Cgroup& cgroup, const Scrape& scrape) {
  // In /proc/PID/stat, and in the order of task_figure.
  constexpr auto kLetters = std::to_array<std::string_view>({"SIP", "R", "Tt", "D"});
  const ProcessTable::Pids* threads = processes_.threads(scrape, cgroup);
  if (threads == nullptr) return {};
  std::array<uint64_t, kLetters.size()> counts{};
  bool seen = threads->empty();
  for (const int tid : *threads) {
    context_.keep_up();
    const auto letter = proc_.parsed_short(proc_.of_thread(tid, "stat"), parse_task_state);
    if (!letter) continue;
    seen = true;
    for (size_t i = 0; i < counts.size(); ++i) {
      if (kLetters.at(i).find(*letter) != std::string_view::npos) ++counts.at(i);
    }
  }
  Figures states;
  if (seen) std::ranges::copy(counts, states.begin());
  return states;
}

}  // namespace cgmeter
