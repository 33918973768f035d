#pragma once

#include <bitset>
#include <unordered_set>

#include "collectors/stats/figures/cross_check.h"
#include "collectors/stats/figures/figure_files.h"

namespace cgmeter {

/// Whether to try FigureReader::load().
bool wants_bpf_reads(const Settings& settings);

/// Gets cgroups' figures for the collectors: by BPF where that works and has agreed with the files,
/// and else from the files. The figures are the same either way.
class Fetcher {
 public:
  Fetcher(const CollectorContext& context, ProcFiles& proc, ProcessTable& processes)
      : context_(context), processes_(processes), files_(context, proc, processes) {}

  void use(FigureReader reader);
  /// The sets, such as "memory.stat", that BPF has delivered so far and is still trusted with.
  std::vector<std::string> read_by_bpf() const;

  /// Without a scrape, from the files.
  Figures fetch(figure_set set, const Cgroup& cgroup, const Scrape* scrape);
  /// The "some" and "full" times of CPU, memory and I/O.
  std::array<Number, 6> pressure(const Cgroup& cgroup, const Scrape& scrape);

 private:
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
  uint64_t scrape_ = 0;                        // the latest Scrape::number
  std::unordered_set<const Cgroup*> flushed_;  // top-level cgroups, in that scrape
};

}  // namespace cgmeter
