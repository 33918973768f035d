#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "metrics/verdict/holdups.h"

namespace cgmeter {
namespace {

/// A workload that is seldom busy is held back by less than kLeastShare of the time, if that is
/// this much of the time in which it had work.
constexpr double kLeastShareOfBusyTime = 0.25;
constexpr double kLeastShareIfSeldomBusy = 0.01;
/// A culprit with less of the wait behind neighbours is left out.
constexpr double kLeastShareOfCulprit = 0.02;

/// The kernel adds up the throttled time of all CPUs, but counts a period once.
double throttled_share(const Interval& cgroup) {
  double seconds = std::min(cgroup.increase(CgroupVitals::throttled).value_or(0), cgroup.seconds());
  const auto periods = cgroup.increase(CgroupVitals::throttled_periods);
  if (const auto microseconds = cgroup.level(CgroupVitals::period); periods && microseconds)
    seconds = std::min(seconds, *periods * *microseconds / 1e6);
  return seconds / cgroup.seconds();
}

/// The ancestor whose quota held its tasks back for longest, or null.
const Interval* most_throttled_ancestor(const Interval& workload, const Intervals& all) {
  const std::vector<const Interval*> ancestors = ancestors_of(workload, all);
  const auto found = std::ranges::max_element(
      ancestors, {}, [](const Interval* ancestor) { return throttled_share(*ancestor); });
  return found != ancestors.end() && throttled_share(**found) > 0 ? *found : nullptr;
}

/// `whose` is "Its" or "That cgroup's".
void add_quota_evidence(const Interval& cgroup, std::string_view whose, Holdup& holdup) {
  const auto quota = cgroup.quota();
  const auto periods = cgroup.increase(CgroupVitals::periods);
  const auto throttled = cgroup.increase(CgroupVitals::throttled_periods);
  if (!quota || !periods || !throttled) return;
  holdup.evidence.push_back(fmt::format("{} quota is {}, and ran out in {:.0f} of {:.0f} periods.",
                                        whose, say_cpus(*quota), *throttled, *periods));
}

Holdup own_quota_holdup(const Interval& workload, double share) {
  Holdup holdup{Holdup::own_quota, share,
                fmt::format("Its own CPU quota held it back {} of the time.", say_percent(share))};
  add_quota_evidence(workload, "Its", holdup);
  holdup.remedy = "Raise or remove its CPU limit (limits.cpu, --cpus or CPUQuota).";
  return holdup;
}

Holdup parent_quota_holdup(const Interval* parent, double share) {
  Holdup holdup{Holdup::parent_quota, share,
                fmt::format("The CPU quota of {} held it back {} of the time.",
                            parent != nullptr ? parent->identity().id : "a cgroup above it",
                            say_percent(share))};
  if (parent != nullptr) add_quota_evidence(*parent, "That", holdup);
  holdup.remedy = "Raise that quota, or move some of what shares it elsewhere.";
  return holdup;
}

Holdup neighbors_holdup(const Interval& workload, const Intervals& all, double share,
                        double seconds) {
  Holdup holdup{Holdup::neighbors, share};
  holdup.summary =
      fmt::format("It waited for a CPU behind other workloads {} of the time", say_percent(share));
  for (const Party& culprit : workload.culprits()) {
    if (culprit.amount < kLeastShareOfCulprit * seconds) break;
    if (holdup.culprits.empty()) {
      const double part = culprit.amount / seconds;
      holdup.summary += fmt::format(", {} of that behind {}",
                                    part >= 0.995 ? "all" : say_percent(part), culprit.name);
    }
    holdup.culprits.push_back(culprit);
    std::string line =
        fmt::format("{} had its CPU for {:.2f} s of that", culprit.name, culprit.amount);
    const auto found = all.find(culprit.id);
    if (const auto used =
            found != all.end() ? found->second.increase(CgroupVitals::cpu) : std::nullopt) {
      const auto quota = found->second.quota();
      line += fmt::format(", and used {} with {}", say_cpus(*used / workload.seconds()),
                          quota ? "a quota of " + say_cpus(*quota) : "no quota");
    }
    holdup.evidence.push_back(line + ".");
  }
  holdup.summary += '.';
  holdup.remedy = fmt::format(
      "Give it more CPU weight (requests.cpu, --cpu-shares or CPUWeight), or limit or move {}.",
      holdup.culprits.empty() ? "its neighbours" : holdup.culprits.front().name);
  return holdup;
}

void judge_waits(const Interval& workload, const Intervals& all, const ByWaitCause<double>& waits,
                 Verdict& verdict) {
  const double whole = std::reduce(waits.begin(), waits.end());
  const double busy = whole + workload.increase(CgroupVitals::cpu).value_or(workload.seconds());
  // Many threads wait for longer than the time that passes. They then share that among the causes.
  const double time = std::max(workload.seconds(), whole);
  const auto add = [&](WaitCause cause, const auto& make) {
    const double seconds = waits.of(cause);
    const double share = seconds / time;
    if (share < (seconds >= kLeastShareOfBusyTime * busy ? kLeastShareIfSeldomBusy : kLeastShare))
      return;
    Holdup holdup = make(share);
    holdup.evidence.insert(
        holdup.evidence.begin(),
        fmt::format("Its threads waited {:.2f} s for that, of {:.2f} s in all.", seconds, whole));
    verdict.holdups.push_back(std::move(holdup));
  };
  add(WaitCause::own_limit, [&](double share) { return own_quota_holdup(workload, share); });
  add(WaitCause::parent_limit, [&](double share) {
    return parent_quota_holdup(most_throttled_ancestor(workload, all), share);
  });
  add(WaitCause::neighbor, [&](double share) {
    return neighbors_holdup(workload, all, share, waits.of(WaitCause::neighbor));
  });
  add(WaitCause::self, [&](double share) {
    return Holdup{Holdup::own_threads,
                  share,
                  fmt::format("Its threads waited for a CPU behind each other {} of the time.",
                              say_percent(share)),
                  {fmt::format("On average {:.1f} of them were running or ready.",
                               busy / workload.seconds())},
                  "Have it run fewer threads or processes at once, or let it use more CPUs."};
  });
  add(WaitCause::system, [&](double share) {
    return Holdup{
        Holdup::system,
        share,
        fmt::format(
            "It waited for a CPU behind kernel threads or tasks of the root cgroup {} of the time.",
            say_percent(share)),
        {},
        "See with top which they are, such as ksoftirqd or kswapd, and move it or them."};
  });
  add(WaitCause::unknown, [&](double share) {
    return Holdup{
        Holdup::cpu_wait,
        share,
        fmt::format("It waited for a CPU {} of the time, for a cause that wasn't seen.",
                    say_percent(share)),
        {},
        "Look for a real-time task on its CPUs, or for hundreds of threads that are ready."};
  });
  // That is the price of sleeping, and no sign of a shortage.
  if (const double waking = waits.of(WaitCause::idle) / time; waking >= kLeastShare)
    verdict.notes.push_back(
        fmt::format("It waited {} of the time for an idle CPU to wake.", say_percent(waking)));
}

/// By the cgroups' files alone.
void judge_without_causes(const Interval& workload, const Intervals& all, Verdict& verdict) {
  const auto pressure = workload.increase(CgroupVitals::cpu_pressure);
  verdict.unseen.emplace_back(pressure ? "behind whom it waits for a CPU"
                                       : "waits for a CPU, other than for a quota");
  const double waited = pressure ? std::min(1.0, *pressure / workload.seconds()) : 1;
  const double own = std::min(throttled_share(workload), waited);
  if (own >= kLeastShare) verdict.holdups.push_back(own_quota_holdup(workload, own));
  // An ancestor's throttling holds back only those below it that have work.
  const Interval* parent = most_throttled_ancestor(workload, all);
  const bool has_run = workload.increase(CgroupVitals::cpu) > 0;
  const double above =
      parent != nullptr && has_run ? std::min(throttled_share(*parent), waited) : 0;
  if (above >= kLeastShare) verdict.holdups.push_back(parent_quota_holdup(parent, above));
  const double rest = waited - own - above;
  if (!pressure || rest < kLeastShare) return;
  verdict.holdups.push_back(
      {Holdup::cpu_wait,
       rest,
       fmt::format("It waited for a CPU {} of the time, not counting quotas.", say_percent(rest)),
       {fmt::format("Its CPU pressure was {}.", say_percent(waited))},
       "Give it more CPU weight, or fewer threads if it waits behind its own."});
}

}  // namespace

void judge_cpu(const Interval& workload, const Intervals& all, Verdict& verdict) {
  if (verdict.waits) {
    judge_waits(workload, all, *verdict.waits, verdict);
  } else {
    judge_without_causes(workload, all, verdict);
  }
}

}  // namespace cgmeter
