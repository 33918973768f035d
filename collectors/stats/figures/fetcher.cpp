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
    {"CPU limits", Controller::cpu},
    {"memory limits", Controller::memory},
    {"memory usage", Controller::memory},
    {"memory.stat", Controller::memory},
    {"pressure", Controller::unified},
    {"refused forks", Controller::pids},
    {"tasks", Controller::unified},
}};

/// BPF finds a cgroup by its ID, and a file by a path, which another cgroup may have taken over.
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

bool wants_bpf_reads(const Settings& settings) {
  return settings.cgroups.bpf && settings.cgroups.bpf_reads &&
         std::ranges::any_of(std::array{"cpu", "memory", "limits", "pressure", "pids", "tasks"},
                             [&](const char* name) { return settings.collects(name); });
}

void Fetcher::use(FigureReader reader) {
  // Keeping the one or two files that are left of each cgroup would take a fifth more memory.
  constexpr uint64_t kFewFiles = 64;
  const Settings& settings = context_.settings;
  if (reader.offers(FIGURES_MEMORY_STAT) && !settings.given.contains("cgroup.kept-files"))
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

std::array<Number, 6> Fetcher::pressure(const Cgroup& cgroup, const Scrape& scrape) {
  const auto [some, full] = files_.pressure(cgroup, "cpu");  // which brings the rest up to date
  const Figures stalls = fetch(FIGURES_STALLS, cgroup, some ? &scrape : nullptr);
  return {some,
          full,
          stalls[STALL_MEMORY_SOME],
          stalls[STALL_MEMORY_FULL],
          stalls[STALL_IO_SOME],
          stalls[STALL_IO_FULL]};
}

bool Fetcher::suits_bpf(figure_set set, const Cgroup& cgroup, const Scrape& scrape) const {
  constexpr size_t kSparseSelection = 16;  // a pass over all costs as much as this share's files
  if (checks_.at(set).mismatch()) return false;
  if (set == FIGURES_TASKS) return processes_.sees_all();
  if (cgroup.is_root()) return false;  // its files show the host's own accounts
  return set != FIGURES_MEMORY_STAT ||
         scrape.cgroups.all().size() * kSparseSelection >= context_.tree.tracked();
}

std::optional<Figures> Fetcher::read_bpf(figure_set set, const Cgroup& cgroup) {
  if (cgroup.removed) return std::nullopt;
  if (set == FIGURES_TASKS) return count_tasks(cgroup);
  if (set == FIGURES_CPU_V2) {
    // Reading a cpu.stat makes the kernel add up the CPUs' times in that whole subtree.
    const Cgroup* top = &cgroup;
    while (top->depth > 1) top = top->parent;
    if (top == &cgroup) return std::nullopt;
    if (!flushed_.contains(top) && !files_.read(set, *top, nullptr)[CPU_USAGE]) return std::nullopt;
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
    for (size_t i = 0; i <= TASKS_UNINTERRUPTIBLE; ++i)
      sum->at(i) = sum->at(i).value_or(0) + more->at(i).value_or(0);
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
  if (error) {  // a file that failed proves nothing
    context_.faults.report(Fault::cgroup_read, *error, 0);
    return figures;
  }
  if (!is_at_its_path(cgroup, context_.files.mounts())) return figures;
  check = tried;
  if (set == FIGURES_CPU_V2 || set == FIGURES_CPU_TIME_V1) check.compare_split(first_read, figures);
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
