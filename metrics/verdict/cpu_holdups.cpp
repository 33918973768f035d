// Finds the holdups that are waits for a CPU. The causes come from the BPF program's measurements,
// or without BPF from the throttling and pressure in the cgroups' files.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "metrics/families.h"
#include "metrics/verdict/holdups.h"
#include "metrics/verdict/work_time.h"

namespace cgmeter {
namespace {

/// A culprit is left out if it caused less than this share of the wait behind other workloads.
constexpr double kLeastShareOfCulprit = 0.02;

/// The ancestor whose quota held its tasks back for longest, or null.
const CgroupInterval* most_throttled_ancestor(const CgroupInterval& workload) {
  const std::vector<const CgroupInterval*> ancestors = ancestors_of(workload);
  const auto found = std::ranges::max_element(
      ancestors, {}, [](const CgroupInterval* ancestor) { return throttled_seconds(*ancestor); });
  return found != ancestors.end() && throttled_seconds(**found) > 0 ? *found : nullptr;
}

/// `whose` is "Its" or "That".
void add_quota_evidence(const CgroupInterval& cgroup, std::string_view whose, Holdup& holdup) {
  const double quota = cgroup.level(kCpuLimit).value_or(0);
  const auto periods = cgroup.increase(kCfsPeriods);
  const auto throttled = cgroup.increase(kCfsThrottledPeriods);
  if (quota == 0 || !periods || !throttled) return;
  holdup.evidence.push_back(fmt::format("{} quota is {}, and ran out in {:.0f} of {:.0f} periods.",
                                        whose, say_cpus(quota), *throttled, *periods));
}

Holdup own_quota_holdup(const CgroupInterval& workload, const LostTime& lost) {
  Holdup holdup{Holdup::own_quota, lost.share,
                fmt::format("Its own CPU quota held it back {}.", lost.words())};
  add_quota_evidence(workload, "Its", holdup);
  holdup.remedy = "Raise or remove its CPU limit (limits.cpu, --cpus or CPUQuota).";
  return holdup;
}

Holdup parent_quota_holdup(const CgroupInterval* parent, const LostTime& lost) {
  Holdup holdup{
      Holdup::parent_quota, lost.share,
      fmt::format("The CPU quota of {} held it back {}.",
                  parent != nullptr ? parent->identity().id : "a cgroup above it", lost.words())};
  if (parent != nullptr) add_quota_evidence(*parent, "That", holdup);
  holdup.remedy = "Raise that quota, or move some of what shares it elsewhere.";
  return holdup;
}

/// The worst first. The amounts are seconds of wait.
std::vector<Contributor> culprits_of(const CgroupInterval& workload) {
  std::vector<Contributor> culprits;
  for (const auto& [labels, ns] : workload.increases(kCpuWaitByCulprit)) {
    // A restarted culprit has several series.
    const std::string_view id = labels->find("neighbor_id");
    auto culprit = std::ranges::find(culprits, id, &Contributor::id);
    if (culprit == culprits.end())
      culprit = culprits.insert(culprit, {std::string(labels->find("neighbor")), std::string(id)});
    culprit->amount += sample_value(kCpuWaitByCulprit, ns);
  }
  std::ranges::sort(culprits, std::greater(), &Contributor::amount);
  return culprits;
}

std::string culprit_evidence(const Contributor& culprit, const Interval& interval) {
  std::string line =
      fmt::format("{} had its CPU for {:.2f} s of that", culprit.name, culprit.amount);
  const auto found = std::ranges::find(
      interval.cgroups(), culprit.id, [](const auto& each) -> auto& { return each.identity().id; });
  const auto cpus = found != interval.cgroups().end() ? found->rate(kCpuUsage) : std::nullopt;
  if (!cpus) return line + '.';
  line += ", and used " + say_cpus(*cpus);
  if (const auto quota = found->level(kCpuLimit))
    line += *quota > 0 ? " with a quota of " + say_cpus(*quota) : " with no quota";
  return line + '.';
}

Holdup neighbors_holdup(const CgroupInterval& workload, size_t max_culprits, const LostTime& lost) {
  Holdup holdup{Holdup::neighbors, lost.share,
                "It waited for a CPU behind other workloads " + lost.words()};
  for (const Contributor& culprit : culprits_of(workload)) {
    const double part = culprit.amount / lost.seconds;
    if (part < kLeastShareOfCulprit || holdup.culprits.size() == max_culprits) break;
    if (holdup.culprits.empty()) {
      holdup.summary += fmt::format(", {} of that behind {}",
                                    part >= 0.995 ? "all" : say_percent(part), culprit.name);
    }
    holdup.culprits.push_back(culprit);
    holdup.evidence.push_back(culprit_evidence(culprit, workload.whole()));
  }
  holdup.summary += '.';
  holdup.remedy = fmt::format(
      "Give it more CPU weight (requests.cpu, --cpu-shares or CPUWeight), or limit or move {}.",
      holdup.culprits.empty() ? "its neighbours" : holdup.culprits.front().name);
  return holdup;
}

Holdup own_threads_holdup(const CgroupInterval& workload, double all_waits, const LostTime& lost) {
  Holdup holdup{Holdup::own_threads, lost.share,
                fmt::format("Its threads waited for a CPU behind each other {}.", lost.words())};
  if (const auto run = workload.increase(kCpuUsage)) {
    holdup.evidence.push_back(fmt::format("On average {:.1f} of them were running or ready.",
                                          (*run + all_waits) / workload.seconds()));
  }
  holdup.remedy = "Have it run fewer threads or processes at once, or let it use more CPUs.";
  return holdup;
}

Holdup system_holdup(const LostTime& lost) {
  return {Holdup::system,
          lost.share,
          fmt::format("It waited for a CPU behind kernel threads or tasks of the root cgroup {}.",
                      lost.words()),
          {},
          "See with top which they are, such as ksoftirqd or kswapd, and move it or them."};
}

Holdup unknown_cause_holdup(const LostTime& lost) {
  return {Holdup::cpu_wait,
          lost.share,
          fmt::format("It waited for a CPU {}, for a cause that wasn't seen.", lost.words()),
          {},
          "Look for a real-time task on its CPUs, or for hundreds of threads that are ready."};
}

void judge_waits(const CgroupInterval& workload, size_t max_culprits,
                 const ByWaitCause<double>& waits, Verdict& verdict) {
  const WorkTime work(workload);
  const double all_waits = std::reduce(waits.begin(), waits.end());
  const auto run = workload.increase(kCpuUsage);
  const auto add = [&](WaitCause cause, const std::function<Holdup(const LostTime&)>& make) {
    const LostTime lost = work.of_threads(waits.of(cause));
    if (!lost.is_significant) return;
    Holdup& holdup = verdict.holdups.emplace_back(make(lost));
    holdup.evidence.insert(
        holdup.evidence.begin(),
        fmt::format("Its threads waited {:.2f} s for that, of {:.2f} s in all{}.", lost.seconds,
                    all_waits, run ? fmt::format(", and ran for {:.2f} s", *run) : ""));
  };
  add(WaitCause::own_limit, [&](const auto& lost) { return own_quota_holdup(workload, lost); });
  add(WaitCause::parent_limit, [&](const auto& lost) {
    return parent_quota_holdup(most_throttled_ancestor(workload), lost);
  });
  add(WaitCause::neighbor,
      [&](const auto& lost) { return neighbors_holdup(workload, max_culprits, lost); });
  add(WaitCause::self,
      [&](const auto& lost) { return own_threads_holdup(workload, all_waits, lost); });
  add(WaitCause::system, system_holdup);
  add(WaitCause::unknown, unknown_cause_holdup);
  // Any thread that sleeps has to wait for an idle CPU to wake up. That wait is no sign of a CPU
  // shortage, so it is only a note.
  if (const LostTime waking = work.of_threads(waits.of(WaitCause::idle)); waking.is_significant)
    verdict.notes.push_back(fmt::format("It waited for an idle CPU to wake {}.", waking.words()));
}

void judge_without_causes(const CgroupInterval& workload, Verdict& verdict) {
  const WorkTime work(workload);
  const auto pressure = workload.increase(kCpuPressure);
  const auto throttled = throttled_seconds(workload);
  verdict.unseen.emplace_back(pressure    ? "behind whom it waits for a CPU"
                              : throttled ? "waits for a CPU, other than for a quota"
                                          : "waits for a CPU");
  const double waited = std::min(pressure.value_or(workload.seconds()), workload.seconds());
  const LostTime own = work.of_wall_time(std::min(throttled.value_or(0), waited));
  if (own.is_significant) verdict.holdups.push_back(own_quota_holdup(workload, own));
  // An ancestor's throttling holds back only the descendants that have work.
  const CgroupInterval* parent = most_throttled_ancestor(workload);
  const bool is_affected = parent != nullptr && workload.increase(kCpuUsage) > 0;
  const double above_seconds =
      is_affected ? std::min(throttled_seconds(*parent).value_or(0), waited) : 0;
  const LostTime above = pressure ? work.of_wall_time(above_seconds) : work.up_to(above_seconds);
  if (above.is_significant) verdict.holdups.push_back(parent_quota_holdup(parent, above));
  const LostTime rest = work.of_wall_time(waited - own.seconds - above.seconds);
  if (!pressure || !rest.is_significant) return;
  verdict.holdups.push_back(
      {Holdup::cpu_wait,
       rest.share,
       fmt::format("It waited for a CPU {}, {}.", rest.words(),
                   throttled ? "not counting quotas" : "perhaps for a quota"),
       {fmt::format("Its CPU pressure was {}.", say_percent(waited / workload.seconds()))},
       "Give it more CPU weight, or fewer threads if it waits behind its own."});
}

}  // namespace

void judge_cpu(const CgroupInterval& workload, size_t max_culprits, Verdict& verdict) {
  if (verdict.waits) {
    judge_waits(workload, max_culprits, *verdict.waits, verdict);
  } else {
    judge_without_causes(workload, verdict);
  }
}

}  // namespace cgmeter
