#include "collectors/stats/figures/figure_reader.h"

#include <figures.skel.h>
#include <memory_stat.skel.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "collectors/bpf/hierarchies.h"
#include "collectors/bpf/run_on_cpu.h"
#include "collectors/stats/figures/cpu_time_split.h"

namespace cgmeter {
namespace {

cpu_time_figures scaled_and_rounded(const cpu_time_figures& raw, uint64_t unit) {
  const auto [user, system] =
      split_cpu_time(raw.usage.value_or(0), {raw.user.value_or(0), raw.system.value_or(0)},
                     {raw.prev_utime.value_or(0), raw.prev_stime.value_or(0)});
  return {raw.usage, round_down(user, unit), round_down(system, unit)};
}

Figures as_in_files(figure_set set, Figures figures) {
  if (set == FIGURES_STALLS) {
    for (Number& time : figures) time = round_down(time, kV2TimeUnitNs);
  }
  if (set != FIGURES_CPU_V2 && set != FIGURES_CPU_TIME_V1) return figures;
  auto cpu = as_set<cpu_figures>(figures);
  cpu.time = scaled_and_rounded(cpu.time, set == FIGURES_CPU_V2 ? kV2TimeUnitNs : kCpuacctTickNs);
  if (set == FIGURES_CPU_V2) {
    for (Number* time :
         {&cpu.time.usage, &cpu.throttling.throttled_time, &cpu.throttling.burst_time})
      *time = round_down(*time, kV2TimeUnitNs);
  }
  return as_figures(cpu);
}

}  // namespace

Result<FigureReader> FigureReader::load(const Mounts& mounts) {
  const Result<uint32_t> cpus = count_possible_cpus();
  if (!cpus) return cpus.error();
  auto program = load_skeleton<figures_bpf>([&](figures_bpf& opened) {
    opened.rodata->page_bytes = static_cast<unsigned>(::getpagesize());
    opened.rodata->cpu_count = *cpus;
    ::bpf_program__set_autoload(
        opened.progs.read_cpu_time_v1,
        !mounts.is_v2(Controller::cpuacct) &&
            ::libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_map_lookup_percpu_elem,
                                      nullptr) == 1);
    return -::bpf_map__set_max_entries(opened.maps.offsets, *cpus);
  });
  if (!program) return program.error();
  FigureReader reader(mounts, std::move(*program));
  auto memory_stat = load_skeleton<memory_stat_bpf>([&](memory_stat_bpf& opened) {
    opened.rodata->is_on_v2 = mounts.is_v2(Controller::memory) ? 1 : 0;
    return 0;
  });
  if (memory_stat) reader.memory_stat_program_ = std::move(*memory_stat);
  return reader;
}

bool FigureReader::offers(figure_set set) const {
  if (set == FIGURES_MEMORY_STAT) return memory_stat_program_.has_value();
  return set != FIGURES_CPU_TIME_V1 || ::bpf_program__autoload(program_->progs.read_cpu_time_v1);
}

std::optional<Figures> FigureReader::read(figure_set set, Controller controller, uint64_t id) {
  if (!offers(set)) return std::nullopt;
  if (set == FIGURES_MEMORY_STAT) return read_memory_stat(id);
  auto& shared = *program_->bss;
  shared.wanted_set = set;
  shared.wanted_hierarchy = hierarchy_id_of(*mounts_, controller);
  shared.answer.id = id;
  std::ranges::fill(shared.answer.values, FIGURE_ABSENT);
  const auto& programs = program_->progs;
  uint32_t found = 0;
  run_on_cpu(set == FIGURES_CPU_TIME_V1 ? programs.read_cpu_time_v1 : programs.read_figures, -1, {},
             found);
  if (found == 0) return std::nullopt;
  return as_in_files(set, figures_from_bpf(shared.answer.values));
}

std::optional<Figures> FigureReader::read_memory_stat(uint64_t id) {
  if (!memory_stats_) memory_stats_ = read_all_memory_stats();
  const auto found = std::ranges::lower_bound(*memory_stats_, id, {}, &cgroup_figures::id);
  if (found == memory_stats_->end() || found->id != id) return std::nullopt;
  return figures_from_bpf(found->values);
}

// Each batch resumes by position in the walk. So if a cgroup is removed between two batches,
// another cgroup can be missed by both. The missed cgroup is read from its files.
std::vector<cgroup_figures> FigureReader::read_all_memory_stats() {
  std::vector<cgroup_figures> all;
  if (!memory_stat_program_) return all;
  const memory_stat_bpf& program = **memory_stat_program_;
  const std::span batch = program.bss->batch;
  program.bss->visited = 0;
  for (uint32_t unused = 0; run_on_cpu(program.progs.read_batch, -1, {}, unused) == 0;) {
    const auto filled = batch.first(program.bss->filled);
    all.insert(all.end(), filled.begin(), filled.end());
    if (filled.size() < batch.size()) break;
  }
  std::ranges::sort(all, {}, &cgroup_figures::id);
  return all;
}

}  // namespace cgmeter
