// Finds the holdups that are waits for a CPU. The causes come from the BPF program's measurements,
// or without BPF from the throttling and pressure in the cgroups' files.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "metrics/families.h"
#include "metrics/verdict/holdups.h"
#include "metrics/verdict/knobs.h"
#include "metrics/verdict/sizing.h"

namespace cgmeter {
namespace {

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

std::string to_meet_demand(const CgroupInterval& cgroup) {
  const auto cpus = cpu_demand(cgroup);
  return cpus ? fmt::format(" to {} to meet the demand", say_cpus(*cpus)) : "";
}

Holdup own_quota_holdup(const CgroupInterval& workload, const LostTime& lost) {
  Holdup holdup{Holdup::own_quota, lost.share,
                fmt::format("Its own CPU quota held it back {}.", lost.words())};
  add_quota_evidence(workload, "Its", holdup);
  holdup.remedy = fmt::format("Raise its CPU limit ({}){}, or remove it.",
                              name_of(Knob::cpu_limit, workload), to_meet_demand(workload));
  return holdup;
}

Holdup parent_quota_holdup(const CgroupInterval& workload, const LostTime& lost) {
  const CgroupInterval* parent = most_throttled_ancestor(workload);
  Holdup holdup{
      Holdup::parent_quota, lost.share,
      fmt::format("The CPU quota of {} held it back {}.",
                  parent != nullptr ? name_of_ancestor(*parent, workload) : "a cgroup above it",
                  lost.words())};
  if (parent != nullptr) add_quota_evidence(*parent, "That", holdup);
  holdup.remedy = fmt::format(
      "Raise that quota{}, or move some of what shares it elsewhere.",
      parent != nullptr
          ? fmt::format(" ({}){}", name_of(Knob::cpu_limit, *parent), to_meet_demand(*parent))
          : "");
  return holdup;
}

// Blames the cpuset only if it has a single CPU or the workload used at least half of its CPUs. If
// threads queue behind each other in a mostly idle cpuset, something else confines them, such as
// their own CPU affinity.
std::optional<Holdup> judge_own_threads(const Inquiry& inquiry, double all_waits,
                                        const LostTime& lost) {
  const CgroupInterval& workload = inquiry.workload;
  const std::string waited = "Its threads waited for a CPU behind each other " + lost.words();
  if (is_normal_queueing(lost, workload.rate(kCpuUsage).value_or(1))) {
    inquiry.note(waited + ". That is normal: together they used less than one CPU.");
    return std::nullopt;
  }
  Holdup holdup{Holdup::own_threads,
                lost.share,
                waited + '.',
                {},
                "Have it run fewer threads or processes at once, or let it use more CPUs."};
  const auto run = workload.increase(kCpuUsage);
  const double ready = (run.value_or(0) + all_waits) / workload.seconds();
  if (run)
    holdup.evidence.push_back(
        fmt::format("On average {:.1f} of them were running or ready.", ready));
  const auto size = workload.level(kCpusetSize);
  if (!size || (*size > 1 && workload.rate(kCpuUsage) < *size / 2)) return holdup;
  holdup.reason = Holdup::cpuset;
  holdup.summary =
      fmt::format("Its threads queued for the {} in its cpuset {}.",
                  *size == 1 ? "one CPU" : fmt::format("{} CPUs", *size), lost.words());
  holdup.remedy =
      fmt::format("Give it {:.0f} CPUs ({}), or have it run fewer threads at once.",
                  std::max(std::round(ready), *size + 1), name_of(Knob::cpuset, workload));
  return holdup;
}

Holdup system_holdup(const LostTime& lost) {
  return {Holdup::system,
          lost.share,
          fmt::format("It waited for a CPU behind interrupts, kernel threads or tasks of the root "
                      "cgroup {}.",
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

void judge_waits(const Inquiry& inquiry, const ByWaitCause<double>& waits) {
  const CgroupInterval& workload = inquiry.workload;
  const auto run = workload.increase(kCpuUsage);
  const auto add = [&](WaitCause cause, const auto& make) {
    const LostTime lost = inquiry.work.of_threads(waits.of(cause));
    std::optional<Holdup> holdup;
    if (lost.is_significant) holdup = make(lost);
    if (!holdup) return;
    holdup->evidence.insert(
        holdup->evidence.begin(),
        fmt::format("Its threads waited {:.2f} s for that, of {:.2f} s in all{}.", lost.seconds,
                    waits.sum(), run ? fmt::format(", and ran for {:.2f} s", *run) : ""));
    inquiry.add(std::move(*holdup));
  };
  add(WaitCause::own_limit, [&](const auto& lost) { return own_quota_holdup(workload, lost); });
  add(WaitCause::parent_limit,
      [&](const auto& lost) { return parent_quota_holdup(workload, lost); });
  // Any thread that sleeps has to wait for an idle CPU to wake up. That wait is no sign of a CPU
  // shortage, so it is only a note.
  const LostTime waking = inquiry.work.of_threads(waits.of(WaitCause::idle));
  if (waking.is_significant)
    inquiry.note(fmt::format("It waited for an idle CPU to wake {}.", waking.words()));

  constexpr double kMinLowPriorityShare = 0.8;
  const LostTime queued =
      inquiry.work.of_threads(waits.sum() - waits.of(WaitCause::own_limit) -
                              waits.of(WaitCause::parent_limit) - waits.of(WaitCause::idle));
  if (queued.is_significant &&
      workload.increase(kCpuWaitLowPriority) >= kMinLowPriorityShare * waits.sum()) {
    inquiry.note(fmt::format(
        "It waited for a CPU {}. Its threads have asked to come last, by nice or SCHED_IDLE.",
        queued.words()));
    return;
  }
  add(WaitCause::neighbor, [&](const auto& lost) { return judge_neighbors(inquiry, lost); });
  add(WaitCause::self,
      [&](const auto& lost) { return judge_own_threads(inquiry, waits.sum(), lost); });
  add(WaitCause::system, system_holdup);
  add(WaitCause::unknown, unknown_cause_holdup);
}

void judge_lost_cpu(const Inquiry& inquiry) {
  const auto lost_to = [&](std::string_view cause) {
    return inquiry.work.of_threads(inquiry.workload.increase_with(kCpuLost, {"cause", cause}));
  };
  if (const LostTime lost = lost_to("steal"); lost.is_significant) {
    inquiry.add({Holdup::steal,
                 lost.share,
                 fmt::format("The hypervisor took its CPU {}.", lost.words()),
                 {},
                 "Nothing in this machine can change that. Use an instance with CPUs of its own, "
                 "or see whether this one has run out of CPU credits."});
  }
  if (const LostTime lost = lost_to("interrupts"); lost.is_significant) {
    inquiry.add({Holdup::interrupts,
                 lost.share,
                 fmt::format("Interrupts took its CPU {}.", lost.words()),
                 {},
                 "Find them in /proc/interrupts and /proc/softirqs, and move them to other CPUs "
                 "(smp_affinity or rps_cpus)."});
  }
}

void judge_without_causes(const Inquiry& inquiry) {
  const CgroupInterval& workload = inquiry.workload;
  const WorkTime& work = inquiry.work;
  const auto pressure = workload.increase(kCpuPressure);
  const auto throttled = throttled_seconds(workload);
  inquiry.verdict.unseen.emplace_back(pressure    ? "behind whom it waits for a CPU"
                                      : throttled ? "waits for a CPU, other than for a quota"
                                                  : "waits for a CPU");
  const double waited = std::min(pressure.value_or(workload.seconds()), workload.seconds());
  const LostTime own = work.of_wall_time(std::min(throttled.value_or(0), waited));
  if (own.is_significant) inquiry.add(own_quota_holdup(workload, own));
  // An ancestor's throttling holds back only the descendants that have work.
  const CgroupInterval* parent = most_throttled_ancestor(workload);
  const bool is_affected = parent != nullptr && workload.increase(kCpuUsage) > 0;
  const double above_seconds =
      is_affected ? std::min(throttled_seconds(*parent).value_or(0), waited) : 0;
  const LostTime above = pressure ? work.of_wall_time(above_seconds) : work.up_to(above_seconds);
  if (above.is_significant) inquiry.add(parent_quota_holdup(workload, above));
  const LostTime rest = work.of_wall_time(waited - own.seconds - above.seconds);
  if (!pressure || !rest.is_significant) return;
  inquiry.add({Holdup::cpu_wait,
               rest.share,
               fmt::format("It waited for a CPU {}, {}.", rest.words(),
                           throttled ? "not counting quotas" : "perhaps for a quota"),
               {fmt::format("Its CPU pressure was {}.", say_percent(waited / workload.seconds()))},
               "Give it more CPU weight, or fewer threads if it waits behind its own."});
}

}  // namespace

bool is_normal_queueing(const LostTime& lost, double cpus) {
  return lost.share < 0.5 && cpus < 0.9;
}

void judge_cpu(const Inquiry& inquiry) {
  if (inquiry.verdict.waits) {
    judge_waits(inquiry, *inquiry.verdict.waits);
    judge_lost_cpu(inquiry);
  } else {
    judge_without_causes(inquiry);
  }
}

}  // namespace cgmeter
