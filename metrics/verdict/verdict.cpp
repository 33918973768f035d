#include "metrics/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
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

void judge_kills(const Interval& workload, Verdict& verdict) {
  const auto total = workload.level(CgroupVitals::oom_kills);
  const double kills = workload.increase(CgroupVitals::oom_kills).value_or(0);
  if (!total && !workload.later().gone) verdict.unseen.emplace_back("OOM kills");
  if (total > kills)
    verdict.notes.push_back(
        fmt::format("The OOM killer struck it {} before.", say_times(*total - kills)));
  if (kills == 0) return;
  Holdup holdup{
      Holdup::oom_kills, {}, fmt::format("The OOM killer struck it {}.", say_times(kills))};
  const double limit = workload.level(CgroupVitals::memory_limit).value_or(0);
  if (limit > 0)
    holdup.evidence.push_back(fmt::format("Its memory limit is {}.", say_bytes(limit)));
  holdup.remedy = limit > 0 || workload.later().gone
                      ? "Raise its memory limit, or have it use less."
                      : "It has no memory limit, so a parent or the host ran out. Give that more.";
  verdict.holdups.push_back(std::move(holdup));
}

void judge_forks(const Interval& workload, Verdict& verdict) {
  const double refused = workload.increase(CgroupVitals::refused_forks).value_or(0);
  if (refused == 0) return;
  verdict.holdups.push_back(
      {Holdup::process_limit,
       {},
       fmt::format("A limit on processes refused it a new process or thread {}.",
                   say_times(refused)),
       {"The count is \"max\" in its pids.events."},
       "Raise pids.max (--pids-limit, TasksMax or podPidsLimit), or have it start fewer."});
}

void add_formulas(const Interval& workload, Verdict& verdict) {
  const std::map<std::string, double>& formulas = workload.later().formulas;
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

double worst_rank(const Verdict& verdict) {
  return verdict.holdups.empty() ? 0 : verdict.holdups.front().rank();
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

std::vector<Verdict> judge(const Vitals& earlier, const Vitals& later) {
  const Intervals all = intervals_between(earlier, later);
  Suspects suspects(all);
  std::vector<Verdict> verdicts;
  for (const auto& [id, workload] : all) {
    if (!workload.is_workload()) continue;
    Verdict verdict{workload.later().identity, workload.seconds()};
    if (const auto cpu = workload.increase(CgroupVitals::cpu))
      verdict.cpus = *cpu / verdict.seconds;
    verdict.waits = workload.waits();
    judge_cpu(workload, all, verdict);
    judge_memory_and_io(workload, suspects, verdict);
    judge_kills(workload, verdict);
    judge_forks(workload, verdict);
    add_formulas(workload, verdict);
    if (workload.later().gone) verdict.notes.emplace_back("It ended meanwhile.");
    std::ranges::stable_sort(verdict.holdups, std::greater(), &Holdup::rank);
    verdicts.push_back(std::move(verdict));
  }
  std::ranges::stable_sort(verdicts, std::greater(), worst_rank);
  return verdicts;
}

std::vector<const Interval*> ancestors_of(const Interval& cgroup, const Intervals& all) {
  std::vector<const Interval*> ancestors;
  for (std::string_view id = cgroup.identity().id; id.rfind('/') > 0;) {
    id = id.substr(0, id.rfind('/'));
    if (const auto found = all.find(id); found != all.end()) ancestors.push_back(&found->second);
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
