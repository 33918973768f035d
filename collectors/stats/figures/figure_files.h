#pragma once

#include "collectors/stats/figures/figure_reader.h"
#include "collectors/tree/process_table.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// Reads each figure_set from the kernel's files, which define the figures.
class FigureFiles {
 public:
  FigureFiles(const CollectorContext& context, ProcFiles& proc, ProcessTable& processes);

  /// `scrape` is needed only for FIGURES_TASKS, which include those of the cgroup's parts_of().
  Figures read(figure_set set, const Cgroup& cgroup, const Scrape* scrape);
  /// The "some" and "full" times of cpu, memory or io.
  std::array<Number, 2> pressure(const Cgroup& cgroup, std::string_view resource);

 private:
  Figures cpu_v2(const Cgroup& cgroup);
  Figures cpu_time_v1(const Cgroup& cgroup);
  Figures throttling_v1(const Cgroup& cgroup);
  Figures cpu_limits(const Cgroup& cgroup);
  Figures memory_limits(const Cgroup& cgroup);
  Figures memory_v1(const Cgroup& cgroup);
  Figures memory_v2(const Cgroup& cgroup);
  Figures memory_stat(const Cgroup& cgroup);
  Figures stalls(const Cgroup& cgroup);
  Figures refused_forks(const Cgroup& cgroup);
  Figures tasks(const Cgroup& cgroup, const Scrape& scrape);

  const CollectorContext& context_;
  CgroupValues values_;
  ProcFiles& proc_;
  ProcessTable& processes_;
  std::vector<std::string_view> stat_keys_;              // each once
  std::vector<std::pair<size_t, size_t>> stat_sources_;  // a stat_figure, and its key's index
};

}  // namespace cgmeter
