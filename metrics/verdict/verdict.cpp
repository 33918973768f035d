#include "metrics/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "metrics/families.h"
#include "metrics/io_families.h"
#include "metrics/verdict/holdups.h"

namespace cgmeter {
namespace {

/// In the order of Holdup::Reason.
constexpr auto kReasonWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"oom_kills", "OOM kills"},
    {"process_limit", "process limit"},
    {"descriptor_limit", "descriptor limit"},
    {"stopped", "stopped"},
    {"own_quota", "own quota"},
    {"parent_quota", "parent's quota"},
    {"cpuset", "cpuset"},
    {"neighbors", "neighbours"},
    {"own_threads", "own threads"},
    {"one_thread", "one thread"},
    {"system", "the system"},
    {"steal", "steal"},
    {"interrupts", "interrupts"},
    {"cpu_wait", "CPU wait"},
    {"thrashing", "thrashing"},
    {"memory_reclaim", "memory reclaim"},
    {"io_limit", "I/O limit"},
    {"io", "I/O"},
    {"kernel_wait", "the kernel"},
    {"file_lock", "file lock"},
    {"upstream", "upstream"},
    {"listen_queue", "listen queue"},
});
static_assert(kReasonWords.size() == Holdup::listen_queue + 1);

void add_formulas(const CgroupInterval& workload, Verdict& verdict) {
  std::map<std::string, double> formulas;
  for (const auto& [metric, value] : workload.whole().formulas(workload.identity())) {
    if (value) formulas.emplace(metric->name, *value);
  }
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

Verdict judge_workload(const CgroupInterval& workload, const Observation* observation,
                       Suspects& suspects, size_t max_culprits) {
  const Identity& identity = workload.identity();
  Verdict verdict{workload.subject().identity,
                  "",
                  suspects.unique_name(identity.workload, identity.id),
                  workload.seconds(),
                  workload.rate(kCpuUsage),
                  workload.waits()};
  const double sampled = observation != nullptr ? sampled_wait_seconds(workload, *observation) : 0;
  const Inquiry inquiry{workload, observation,  WorkTime(workload, sampled),
                        suspects, max_culprits, verdict};
  judge_cpu(inquiry);
  if (!judge_memory(inquiry)) judge_disks(inquiry);
  judge_sleeps(inquiry);
  judge_events(inquiry);
  if (observation != nullptr) {
    judge_samples(inquiry, *observation);
    verdict.time = split_thread_time(workload, *observation);
  }
  add_formulas(workload, verdict);
  if (workload.subject().gone) inquiry.note("It ended meanwhile.");
  std::ranges::stable_sort(verdict.holdups, std::greater(), &Holdup::rank);
  return verdict;
}

}  // namespace

// Failures (OOM kills, refused forks, no free descriptors) rank above any delay, whose share is at
// most 1. A busy thread and a long listen queue are often only symptoms of another holdup, so they
// rank low whatever their share.
double Holdup::rank() const {
  switch (reason) {
    case oom_kills:
      return 3;
    case process_limit:
      return 2;
    case descriptor_limit:
      return 1.5;
    case one_thread:
      return 2 * kMinShare;
    case listen_queue:
      return kMinShare;
    default:
      return share.value_or(kMinShare);
  }
}

void Verdict::keep_only_events() {
  std::erase_if(holdups, [](const Holdup& holdup) {
    return holdup.reason != Holdup::oom_kills && holdup.reason != Holdup::process_limit;
  });
  time.clear();
  notes.clear();
  unseen.clear();
}

std::string_view reason_name(Holdup::Reason reason) {
  return kReasonWords.at(reason).first;
}

std::string_view reason_title(Holdup::Reason reason) {
  return kReasonWords.at(reason).second;
}

std::vector<const Family*> verdict_families() {
  return {&kCpuUsage,
          &kCfsThrottled,
          &kCfsPeriods,
          &kCfsThrottledPeriods,
          &kCpuWait,
          &kCpuWaitByCulprit,
          &kCpuWaitLowPriority,
          &kCpuLost,
          &kCpuRealTime,
          &kCpuPressure,
          &kMemoryPressure,
          &kIoPressure,
          &kPagesScanned,
          &kRefaultFile,
          &kRefaultAnon,
          &kMemoryFailcnt,
          &kEventsHigh,
          &kDiskBytesRead,
          &kDiskBytesWritten,
          &kDiskReads,
          &kDiskWrites,
          &kOomKills,
          &kRefusedForks,
          &kBlocked,
          &kReclaimOnCpu,
          &kIoWaitByCulprit,
          &kIoWaitByOthers,
          &kEvictedByCulprit,
          &kEvictedByOthers,
          &kRequests,
          &kRequestTime,
          &kRequestDelay,
          &kRequestDelayByCulprit,
          &kRequestBytesRead,
          &kRequestBytesWritten,
          &kWritebackBytes};
}

std::vector<Verdict> judge(const Interval& interval, size_t max_culprits,
                           const Observations& observations) {
  Suspects suspects(interval);
  std::vector<Verdict> verdicts;
  for (const CgroupInterval& workload : interval.cgroups()) {
    if (!workload.is_workload() || !workload.has_baseline()) continue;
    const auto sampled = observations.find(workload.identity().id);
    verdicts.push_back(judge_workload(workload,
                                      sampled != observations.end() ? &sampled->second : nullptr,
                                      suspects, max_culprits));
  }
  std::ranges::stable_sort(verdicts, std::greater(), &Verdict::rank);
  return verdicts;
}

std::optional<double> Inquiry::increase_or_unseen(const Family& family,
                                                  std::string_view what) const {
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

std::string name_of_ancestor(const CgroupInterval& ancestor, const CgroupInterval& workload) {
  const std::string& id = ancestor.identity().id;
  const Identity& member = workload.identity();
  if (ancestor.identity().kind == SubjectKind::pod && !member.pod.empty()) return member.pod_name();
  return id.ends_with(".slice") ? id.substr(id.rfind('/') + 1) : id;
}

}  // namespace cgmeter
