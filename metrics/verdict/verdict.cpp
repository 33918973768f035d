#include "metrics/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "metrics/families.h"
#include "metrics/verdict/holdups.h"

namespace cgmeter {
namespace {

/// In the order of Holdup::Reason.
constexpr auto kReasonWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"oom_kills", "OOM kills"},
    {"process_limit", "process limit"},
    {"own_quota", "own quota"},
    {"parent_quota", "parent's quota"},
    {"neighbors", "neighbours"},
    {"own_threads", "own threads"},
    {"system", "the system"},
    {"cpu_wait", "CPU wait"},
    {"thrashing", "thrashing"},
    {"memory_reclaim", "memory reclaim"},
    {"io", "I/O"},
});
static_assert(kReasonWords.size() == Holdup::io + 1);

void judge_kills(const CgroupInterval& workload, Verdict& verdict) {
  const auto total = workload.level(kOomKills);
  const double kills = increase_or_unseen(workload, kOomKills, "OOM kills", verdict).value_or(0);
  if (total > kills)
    verdict.notes.push_back(
        fmt::format("The OOM killer struck it {} before.", say_times(*total - kills)));
  if (kills == 0) return;
  Holdup holdup{
      Holdup::oom_kills, {}, fmt::format("The OOM killer struck it {}.", say_times(kills))};
  if (const auto limit = workload.level(kMemoryLimit); !limit) {
    holdup.remedy = "Raise the memory limit that it or a parent has, or have it use less.";
  } else if (*limit > 0) {
    holdup.evidence.push_back(fmt::format("Its memory limit is {}.", say_bytes(*limit)));
    holdup.remedy = "Raise its memory limit, or have it use less.";
  } else {
    holdup.remedy = "It has no memory limit, so a parent or the host ran out. Give that more.";
  }
  verdict.holdups.push_back(std::move(holdup));
}

void judge_forks(const CgroupInterval& workload, Verdict& verdict) {
  const double refused =
      increase_or_unseen(workload, kRefusedForks, "refused forks", verdict).value_or(0);
  if (refused == 0) return;
  verdict.holdups.push_back(
      {Holdup::process_limit,
       {},
       fmt::format("A limit on processes refused it a new process or thread {}.",
                   say_times(refused)),
       {"The count is \"max\" in its pids.events."},
       "Raise pids.max (--pids-limit, TasksMax or podPidsLimit), or have it start fewer."});
}

void add_formulas(const CgroupInterval& workload, Verdict& verdict) {
  const Reading& reading = workload.whole().later();
  std::map<std::string, double> formulas;
  for (const Sample& sample : reading.samples(kGroupMetric, workload.index()))
    formulas.emplace(reading.labels_of(sample).find("metric"),
                     sample_value(kGroupMetric, sample.bits));
  if (const auto ipc = formulas.find("instructions_per_cycle"); ipc != formulas.end()) {
    verdict.formulas.insert(*ipc);
    verdict.notes.push_back(
        fmt::format("On a CPU it ran {:.2f} instructions a cycle.", ipc->second));
  }
  std::vector<std::string> parts;
  for (const auto& [name, words] : {std::pair{"topdown_retiring", "did useful work"},
                                    {"topdown_backend_bound", "waited for data or execution units"},
                                    {"topdown_frontend_bound", "waited for instructions"},
                                    {"topdown_bad_speculation", "went to wrong guesses"}}) {
    const auto found = formulas.find(name);
    if (found == formulas.end()) continue;
    verdict.formulas.insert(*found);
    parts.push_back(fmt::format("{} {}", say_percent(found->second), words));
  }
  if (!parts.empty()) verdict.notes.push_back("Of the core's slots, " + join(parts, ", ") + ".");
}

}  // namespace

double Holdup::rank() const {
  if (reason == oom_kills) return 3;
  return reason == process_limit ? 2 : share.value_or(kLeastShare);
}

std::string_view reason_name(Holdup::Reason reason) {
  return kReasonWords.at(reason).first;
}

std::string_view reason_title(Holdup::Reason reason) {
  return kReasonWords.at(reason).second;
}

std::vector<const Family*> verdict_families() {
  return {&kCpuUsage,      &kCfsThrottled,     &kCfsPeriods,    &kCfsThrottledPeriods,
          &kCpuWait,       &kCpuWaitByCulprit, &kCpuPressure,   &kMemoryPressure,
          &kIoPressure,    &kPagesScanned,     &kRefaultFile,   &kRefaultAnon,
          &kMemoryFailcnt, &kEventsHigh,       &kDiskBytesRead, &kDiskBytesWritten,
          &kOomKills,      &kRefusedForks};
}

std::vector<Verdict> judge(const Interval& interval, size_t max_culprits) {
  Suspects suspects(interval);
  std::vector<Verdict> verdicts;
  for (const CgroupInterval& workload : interval.cgroups()) {
    if (!workload.is_workload() || !workload.has_baseline()) continue;
    Verdict verdict{workload.subject().identity, workload.seconds(), workload.rate(kCpuUsage),
                    workload.waits()};
    judge_cpu(workload, max_culprits, verdict);
    judge_memory_and_io(workload, suspects, verdict);
    judge_kills(workload, verdict);
    judge_forks(workload, verdict);
    add_formulas(workload, verdict);
    if (workload.subject().gone) verdict.notes.emplace_back("It ended meanwhile.");
    std::ranges::stable_sort(verdict.holdups, std::greater(), &Holdup::rank);
    verdicts.push_back(std::move(verdict));
  }
  std::ranges::stable_sort(verdicts, std::greater(), &Verdict::rank);
  return verdicts;
}

std::optional<double> increase_or_unseen(const CgroupInterval& workload, const Family& family,
                                         std::string_view what, Verdict& verdict) {
  const auto increase = workload.increase(family);
  if (!increase && !workload.subject().gone) verdict.unseen.emplace_back(what);
  return increase;
}

std::vector<const CgroupInterval*> ancestors_of(const CgroupInterval& cgroup) {
  std::vector<const CgroupInterval*> ancestors;
  for (const auto* above = cgroup.parent(); above != nullptr; above = above->parent()) {
    if (above->identity().kind != SubjectKind::root) ancestors.push_back(above);
  }
  return ancestors;
}

std::string say_percent(double share) {
  return share > 0 && share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * share);
}

std::string say_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, kUnits.at(unit));
}

std::string say_cpus(double cpus) {
  return fmt::format("{:.2f} CPUs", cpus);
}

std::string say_times(double count) {
  return count == 1 ? "once" : fmt::format("{:.0f} times", count);
}

}  // namespace cgmeter
