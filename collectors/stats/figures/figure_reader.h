#pragma once

#include <array>
#include <optional>
#include <vector>

#include "collectors/bpf/skeleton.h"
#include "collectors/kernel/cgroup_mounts.h"
#include "collectors/kernel/cgroup_parse.h"
#include "collectors/stats/figures/figures.h"

struct figures_bpf;
struct memory_stat_bpf;

namespace cgmeter {

/// Reads cgroup statistics by BPF, with the same units and rounding as FigureFiles.
class FigureReader {
 public:
  static Result<FigureReader> load(const Mounts& mounts);

  /// Whether this kernel has what the set needs.
  bool offers(figure_set set) const;
  /// `id` is the cgroup's ID in the controller's hierarchy. Returns nullopt if BPF can't provide
  /// the figures, in which case the caller must read the files.
  std::optional<Figures> read(figure_set set, Controller controller, uint64_t id);
  /// FIGURES_MEMORY_STAT comes from one pass over all cgroups. This makes the next read start a
  /// new pass.
  void forget_memory_stats() { memory_stats_.reset(); }

 private:
  FigureReader(const Mounts& mounts, Skeleton<figures_bpf> program)
      : mounts_(&mounts), program_(std::move(program)) {}

  std::optional<Figures> read_memory_stat(uint64_t id);
  std::vector<cgroup_figures> read_all_memory_stats();

  const Mounts* mounts_;
  Skeleton<figures_bpf> program_;
  std::optional<Skeleton<memory_stat_bpf>> memory_stat_program_;
  std::optional<std::vector<cgroup_figures>> memory_stats_;  // sorted by ID
};

}  // namespace cgmeter
