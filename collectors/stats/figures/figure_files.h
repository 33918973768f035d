#pragma once

#include "collectors/stats/figures/figure_reader.h"
#include "collectors/tree/process_table.h"
#include "collectors/tree/values.h"

namespace cgmeter {

struct CpuLimits {
  Number quota_us;  ///< absent without a quota
  Number period_us;
  Number weight;             ///< on v1, the shares
  bool read_failed = false;  ///< reading the quota or the period failed, so a quota may exist
};

/// Each field is 0 if there is no limit.
struct MemoryLimits {
  Number memory;
  Number swap;               ///< on v1, memory and swap together
  Number low;                ///< on v1, the soft limit
  Number min;                ///< v2
  bool read_failed = false;  ///< reading `memory` failed, so a limit may exist
};

/// The totals of the "some" and "full" lines of a pressure file, in ns.
struct StallTimes {
  Number some;
  Number full;
};

/// Reads each figure_set from the cgroup files. The files are the reference that BPF must match.
class FigureFiles {
 public:
  FigureFiles(const CollectorContext& context, ProcFiles& proc, ProcessTable& processes);

  /// `scrape` is needed only for FIGURES_TASKS, whose counts include the tasks of the cgroup's
  /// parts_of().
  Figures read(figure_set set, const Cgroup& cgroup, const Scrape* scrape);
  CpuLimits cpu_limits(const Cgroup& cgroup);
  MemoryLimits memory_limits(const Cgroup& cgroup);
  /// Keeps no descriptor open, as this is for a cgroup that has ended.
  Number memory_peak(const Cgroup& cgroup);
  /// `resource` is cpu, memory or io.
  StallTimes pressure(const Cgroup& cgroup, std::string_view resource);

 private:
  cpu_figures cpu_v2(const Cgroup& cgroup);
  cpu_figures cpu_time_v1(const Cgroup& cgroup);
  cpu_figures throttling_v1(const Cgroup& cgroup);
  memory_figures memory_v1(const Cgroup& cgroup);
  memory_figures memory_v2(const Cgroup& cgroup);
  memory_stat_figures memory_stat(const Cgroup& cgroup);
  stall_figures stalls(const Cgroup& cgroup);
  pids_figures refused_forks(const Cgroup& cgroup);
  task_figures tasks(const Cgroup& cgroup, const Scrape& scrape);

  const CollectorContext& context_;
  CgroupValues values_;
  ProcFiles& proc_;
  ProcessTable& processes_;
  std::vector<std::string_view> stat_keys_;  // the memory.stat keys to read, without duplicates
  // Each field of memory.stat, with its key's index in stat_keys_.
  std::vector<std::pair<Number memory_stat_figures::*, size_t>> stat_sources_;
};

}  // namespace cgmeter
