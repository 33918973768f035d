#include "collectors/stats/figures/fetcher.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace cgmeter {
namespace {

struct FigureSetInfo {
  std::string_view name;
  Controller controller;
};

/// In the order of figure_set.
constexpr std::array<FigureSetInfo, FIGURE_SETS> kFigureSets{{
    {"cpu.stat", Controller::unified},
    {"cpuacct", Controller::cpuacct},
    {"throttling", Controller::cpu},
    {"memory usage", Controller::memory},
    {"memory.stat", Controller::memory},
    {"pressure", Controller::unified},
    {"refused forks", Controller::pids},
    {"tasks", Controller::unified},
}};

/// Whether the cgroup's path still leads to the same directories. BPF finds a cgroup by ID, but the
/// files are opened by path, and a new cgroup may have reused the path.
bool is_at_its_path(const Cgroup& cgroup, const Mounts& mounts) {
  for (size_t i = 0; i < mounts.hierarchies().size(); ++i) {
    const uint64_t inode = cgroup.directories.at(i).inode;
    struct stat status {};
    ::fstatat(mounts.hierarchies()[i].root.get(), cgroup.relative_path(), &status, 0);
    if (inode != 0 && status.st_ino != inode) return false;
  }
  return true;
}

std::string figure_text(Number value) {
  return value ? std::to_string(*value) : "nothing";
}

}  // namespace

void Fetcher::use(FigureReader reader) {
  // With BPF, at most three files are still read for each cgroup. Keeping all of those files open
  // would raise memory use by a fifth.
  constexpr uint64_t kFewFiles = 64;
  const Settings& settings = context_.settings;
  if (!settings.given.contains("cgroup.kept-files"))
    context_.files.keep_at_most(std::min(kFewFiles, settings.cgroups.kept_files));
  reader_ = std::move(reader);
}

std::vector<std::string> Fetcher::read_by_bpf() const {
  std::vector<std::string> names;
  for (size_t set = 0; set < kFigureSets.size(); ++set) {
    if (answered_by_bpf_[set] && !checks_.at(set).mismatch())
      names.emplace_back(kFigureSets.at(set).name);
  }
  return names;
}

Figures Fetcher::fetch(figure_set set, const Cgroup& cgroup, const Scrape* scrape) {
  if (!reader_ || scrape == nullptr || !suits_bpf(set, cgroup, *scrape))
    return files_.read(set, cgroup, scrape);
  if (std::exchange(scrape_, scrape->number) != scrape->number) {
    flushed_.clear();
    reader_->forget_memory_stats();
  }
  auto figures = read_bpf(set, cgroup);
  if (!figures) return files_.read(set, cgroup, scrape);
  answered_by_bpf_.set(set);
  if (checks_.at(set).accepts(*figures, scrape->reading.monotonic_time())) return *figures;
  return cross_check(set, cgroup, *scrape, *figures);
}

const RemovedFigures& Fetcher::removed(const Cgroup& cgroup) const {
  static const RemovedFigures kUnknown;
  return cgroup.instance == removed_instance_ ? removed_ : kUnknown;
}

CpuFigures Fetcher::cpu(const Cgroup& cgroup, const Scrape* scrape) {
  if (cgroup.removed) return removed(cgroup).cpu;
  // On a hybrid host the unified hierarchy accounts for the cgroups that cpuacct lacks.
  const Mounts& mounts = context_.files.mounts();
  const bool on_v1 =
      !mounts.is_v2(Controller::cpuacct) && context_.files.has(cgroup, Controller::cpuacct);
  const auto cpu =
      as_set<cpu_figures>(fetch(on_v1 ? FIGURES_CPU_TIME_V1 : FIGURES_CPU_V2, cgroup, scrape));
  if (!cpu_limits(cgroup).quota_us) return {cpu.time, on_v1, std::nullopt};
  const bool is_same_file = !on_v1 && mounts.is_v2(Controller::cpu);
  return {cpu.time, on_v1, is_same_file ? cpu.throttling : throttling(cgroup, scrape)};
}

throttling_figures Fetcher::throttling(const Cgroup& cgroup, const Scrape* scrape) {
  const bool on_v2 = context_.files.mounts().is_v2(Controller::cpu);
  return as_set<cpu_figures>(fetch(on_v2 ? FIGURES_CPU_V2 : FIGURES_THROTTLING_V1, cgroup, scrape))
      .throttling;
}

Number Fetcher::refused_forks(const Cgroup& cgroup, const Scrape* scrape) {
  if (cgroup.removed) return removed(cgroup).refused_forks;
  return as_set<pids_figures>(fetch(FIGURES_REFUSED_FORKS, cgroup, scrape)).refused_forks;
}

Number Fetcher::last_memory_peak(const Cgroup& cgroup) {
  return cgroup.removed ? removed(cgroup).memory_peak : files_.memory_peak(cgroup);
}

std::pair<StallTimes, stall_figures> Fetcher::pressure(const Cgroup& cgroup, const Scrape& scrape) {
  // Reading one pressure file brings the totals of all resources up to date, which BPF can't do.
  const StallTimes cpu = files_.pressure(cgroup, "cpu");
  return {cpu, as_set<stall_figures>(fetch(FIGURES_STALLS, cgroup, cpu.some ? &scrape : nullptr))};
}

bool Fetcher::suits_bpf(figure_set set, const Cgroup& cgroup, const Scrape& scrape) const {
  // BPF reads memory.stat in one pass over all cgroups. That pass costs as much as reading the
  // files of one cgroup in kSparseSelection, so the files are cheaper if fewer are selected.
  constexpr size_t kSparseSelection = 16;
  if (checks_.at(set).mismatch()) return false;
  if (set == FIGURES_TASKS) return processes_.sees_all();
  if (cgroup.is_root()) return false;  // the root's files show the host's own counters
  return set != FIGURES_MEMORY_STAT ||
         scrape.cgroups.all().size() * kSparseSelection >= context_.tree.tracked();
}

std::optional<Figures> Fetcher::read_bpf(figure_set set, const Cgroup& cgroup) {
  if (cgroup.removed) return std::nullopt;
  if (set == FIGURES_TASKS) return count_tasks(cgroup);
  if (set == FIGURES_CPU_V2) {
    // BPF can't flush the per-CPU times (rstat). Reading a cpu.stat flushes that cgroup's whole
    // subtree, so the top-level ancestor's file is read first, once per scrape.
    const Cgroup* top = &cgroup;
    while (top->depth > 1) top = top->parent;
    if (top == &cgroup) return std::nullopt;
    if (!flushed_.contains(top) && !as_set<cpu_figures>(files_.read(set, *top, nullptr)).time.usage)
      return std::nullopt;
    flushed_.insert(top);
  }
  return read_bpf(set, cgroup, kFigureSets.at(set).controller);
}

std::optional<Figures> Fetcher::read_bpf(figure_set set, const Cgroup& cgroup,
                                         Controller controller) {
  const auto hierarchy = context_.files.mounts().index_of(controller);
  if (!reader_ || !hierarchy || !context_.files.has(cgroup, controller)) return std::nullopt;
  return reader_->read(set, controller, cgroup.directories.at(*hierarchy).inode);
}

std::optional<Figures> Fetcher::count_tasks(const Cgroup& cgroup) {
  if (&owner_of(cgroup) != &cgroup) return std::nullopt;
  const auto count_in = [&](const Cgroup& part) {
    const auto controller = processes_.controller_of(part);
    return controller ? read_bpf(FIGURES_TASKS, part, *controller) : std::nullopt;
  };
  std::optional<Figures> sum = count_in(cgroup);
  for (const Cgroup* part : parts_of(cgroup)) {
    const std::optional<Figures> more = count_in(*part);
    if (!sum || !more) return std::nullopt;
    std::ranges::transform(*sum, *more, sum->begin(), [](Number a, Number b) {
      return a && b ? Number(*a + *b) : std::nullopt;
    });
  }
  return sum;
}

Figures Fetcher::cross_check(figure_set set, const Cgroup& cgroup, const Scrape& scrape,
                             const Figures& first_read) {
  const CgroupFileCache::Bypass bypass(context_.files);
  CrossCheck& check = checks_.at(set);
  CrossCheck tried = check;
  Figures figures;
  const auto error = context_.faults.run("cross-check", [&] {
    figures = tried.compare(
        [&] {
          if (set == FIGURES_TASKS) processes_.forget_lists();
          return files_.read(set, cgroup, &scrape);
        },
        [&] {
          if (reader_ && set == FIGURES_MEMORY_STAT) reader_->forget_memory_stats();
          return read_bpf(set, cgroup);
        },
        scrape.reading.monotonic_time(), set == FIGURES_MEMORY || set == FIGURES_MEMORY_STAT);
  });
  if (error) {  // a failed read of a file says nothing about whether BPF is right
    context_.faults.report(Fault::cgroup_read, *error, 0);
    return figures;
  }
  if (!is_at_its_path(cgroup, context_.files.mounts())) return figures;
  check = tried;
  if (set == FIGURES_CPU_V2 || set == FIGURES_CPU_TIME_V1)
    check.compare_split(as_set<cpu_figures>(first_read).time, as_set<cpu_figures>(figures).time);
  if (const auto& mismatch = check.mismatch()) {
    context_.files.keep_at_most(context_.settings.cgroups.kept_files);
    context_.faults.count(
        Fault::bpf,
        {EILSEQ, fmt::format("reading {} from files from now on: for figure {} of {} they "
                             "have {}, and BPF found {}",
                             kFigureSets.at(set).name, mismatch->figure, cgroup.id,
                             figure_text(mismatch->in_file), figure_text(mismatch->by_bpf))});
  }
  return figures;
}

}  // namespace cgmeter
