#pragma once

#include <bitset>
#include <unordered_set>

#include "collectors/stats/figures/cross_check.h"
#include "collectors/stats/figures/figure_files.h"
#include "collectors/stats/removals/removed_figures.h"

namespace cgmeter {

/// Gets cgroup statistics ("figures", see figure_sets.h) for the collectors. Uses BPF where BPF
/// works and has agreed with the cgroup files, and otherwise reads the files. Both sources give the
/// same values.
///
/// Collector::collect_last() passes a null `scrape`. The figures then come from the files or, for a
/// removed cgroup, from set_removed().
class Fetcher {
 public:
  Fetcher(const CollectorContext& context, ProcFiles& proc, ProcessTable& processes)
      : context_(context), processes_(processes), files_(context, proc, processes) {}

  void use(FigureReader reader);
  /// The sets, such as "memory.stat", that BPF has read so far without a mismatch.
  std::vector<std::string> read_by_bpf() const;

  /// Stores a removed cgroup's final figures. Only one cgroup's figures are stored, so the next
  /// call replaces them.
  void set_removed(const Cgroup& cgroup, RemovedFigures figures) {
    removed_instance_ = cgroup.instance;
    removed_ = std::move(figures);
  }

  CpuFigures cpu(const Cgroup& cgroup, const Scrape* scrape);
  /// The cgroup must still exist. Unlike cpu(), this answers for a cgroup without a quota too.
  throttling_figures throttling(const Cgroup& cgroup, const Scrape* scrape);
  Number refused_forks(const Cgroup& cgroup, const Scrape* scrape);
  Number last_memory_peak(const Cgroup& cgroup);
  /// Only for a removed cgroup. The diskio collector reads a living cgroup's files itself.
  std::span<const DiskFigures> removed_disks(const Cgroup& cgroup) const {
    return removed(cgroup).disks;
  }

  // The limits' files are cached until they are written, so BPF would save nothing.
  CpuLimits cpu_limits(const Cgroup& cgroup) { return files_.cpu_limits(cgroup); }
  MemoryLimits memory_limits(const Cgroup& cgroup) { return files_.memory_limits(cgroup); }

  memory_figures memory(const Cgroup& cgroup, const Scrape& scrape) {
    return as_set<memory_figures>(fetch(FIGURES_MEMORY, cgroup, &scrape));
  }
  memory_stat_figures memory_stat(const Cgroup& cgroup, const Scrape& scrape) {
    return as_set<memory_stat_figures>(fetch(FIGURES_MEMORY_STAT, cgroup, &scrape));
  }
  task_figures tasks(const Cgroup& cgroup, const Scrape& scrape) {
    return as_set<task_figures>(fetch(FIGURES_TASKS, cgroup, &scrape));
  }
  /// The stall times of cpu.pressure, and the stall times of memory.pressure and io.pressure.
  std::pair<StallTimes, stall_figures> pressure(const Cgroup& cgroup, const Scrape& scrape);

 private:
  Figures fetch(figure_set set, const Cgroup& cgroup, const Scrape* scrape);
  const RemovedFigures& removed(const Cgroup& cgroup) const;
  bool suits_bpf(figure_set set, const Cgroup& cgroup, const Scrape& scrape) const;
  std::optional<Figures> read_bpf(figure_set set, const Cgroup& cgroup);
  std::optional<Figures> read_bpf(figure_set set, const Cgroup& cgroup, Controller controller);
  std::optional<Figures> count_tasks(const Cgroup& cgroup);
  Figures cross_check(figure_set set, const Cgroup& cgroup, const Scrape& scrape,
                      const Figures& first_read);

  const CollectorContext& context_;
  ProcessTable& processes_;
  FigureFiles files_;
  std::optional<FigureReader> reader_;
  std::array<CrossCheck, FIGURE_SETS> checks_;
  std::bitset<FIGURE_SETS> answered_by_bpf_;
  uint64_t scrape_ = 0;  // the latest Scrape::number
  // The top-level cgroups whose cpu.stat was read, to flush rstat, in that scrape.
  std::unordered_set<const Cgroup*> flushed_;
  uint64_t removed_instance_ = 0;
  RemovedFigures removed_;
};

/// Memory in use, less the inactive page cache.
inline Number working_set(Number usage, const memory_stat_figures& stat) {
  if (!usage || !stat.inactive_file) return std::nullopt;
  return *usage - std::min(*usage, *stat.inactive_file);
}

}  // namespace cgmeter
