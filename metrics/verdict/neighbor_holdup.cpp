// A wait for a CPU behind other workloads: whether it is normal, and what would shorten it.
#include <fmt/core.h>

#include <algorithm>

#include "metrics/families.h"
#include "metrics/verdict/blame.h"
#include "metrics/verdict/knobs.h"

namespace cgmeter {
namespace {

/// Returns the cgroup whose CPU weight decides how `cgroup` competes with the cgroup at `rival_id`.
/// Weights apply only among siblings, so that is the highest of `cgroup` and its ancestors that
/// doesn't contain the rival.
const CgroupInterval& branch_of(const CgroupInterval& cgroup, const std::string& rival_id) {
  const CgroupInterval* branch = &cgroup;
  for (const CgroupInterval* above : ancestors_of(cgroup)) {
    if (!rival_id.starts_with(above->identity().id + '/')) branch = above;
  }
  return *branch;
}

/// The cgroup's CPU usage divided by its weight, in CPUs per unit of cpu.shares. A cgroup without
/// the cpu controller is taken to have the default weight.
double cpus_per_share(const CgroupInterval& branch) {
  constexpr double kDefaultShares = 1024;
  return branch.rate(kCpuUsage).value_or(0) /
         std::max(branch.level(kCpuShares).value_or(kDefaultShares), 1.0);
}

bool runs_in_real_time(const CgroupInterval& culprit, double seconds_caused) {
  return culprit.increase(kCpuRealTime) >
         std::min(culprit.increase(kCpuUsage).value_or(seconds_caused), seconds_caused) / 2;
}

/// Whether the wait behind other workloads is normal: see is_normal_queueing(). A workload whose
/// CPU usage is unknown is taken to use a whole CPU. A significant wait behind unidentified
/// neighbours is never normal.
bool met_neighbors_by_chance(const Inquiry& inquiry, const Blame& blame, const LostTime& lost) {
  double cpus = inquiry.verdict.cpus.value_or(1);
  double explained = 0;
  for (const Contributor& culprit : blame.culprits()) {
    const CgroupInterval* cgroup = blame.cgroup_of(culprit);
    cpus += cgroup != nullptr ? cgroup->rate(kCpuUsage).value_or(1) : 1;
    explained += culprit.amount;
  }
  return is_normal_queueing(lost, cpus) &&
         !inquiry.work.of_threads(lost.seconds - explained).is_significant;
}

/// "Give it more CPU weight (CPUWeight)"
std::string advise_weight(const CgroupInterval& workload, const Blame& blame) {
  // In a pod, advise on the container itself: the kubelet propagates a container's CPU request to
  // the weights of the container's ancestors.
  const bool is_own = blame.culprits().empty() || !workload.identity().pod_namespace.empty();
  const CgroupInterval& branch =
      is_own ? workload : branch_of(workload, blame.culprits().front().id);
  return fmt::format("Give {} more CPU weight ({})",
                     &branch == &workload ? "it" : name_of_ancestor(branch, workload),
                     name_of(Knob::cpu_weight, branch));
}

std::string advise_on_neighbors(const CgroupInterval& workload, const Blame& blame) {
  const Contributor* majority = blame.majority_culprit();
  const CgroupInterval* culprit = majority != nullptr ? blame.cgroup_of(*majority) : nullptr;
  const std::string weight = advise_weight(workload, blame);
  if (culprit == nullptr) return weight + ", or move it to less busy CPUs.";
  if (runs_in_real_time(*culprit, majority->amount)) {
    return fmt::format(
        "{} runs with a real-time policy, which weights and quotas don't affect. Give its threads "
        "the normal policy (chrt --other), or give it other CPUs ({}).",
        blame.name_of(*majority), name_of(Knob::cpuset, *culprit));
  }
  if (workload.whole().later().samples(kCpuShares).empty())
    return weight + ", or move it to less busy CPUs. Can't see the weights.";
  if (cpus_per_share(branch_of(*culprit, workload.identity().id)) <=
      kFairMargin * cpus_per_share(branch_of(workload, majority->id)))
    return weight +
           ", or move it to less busy CPUs. No neighbour took more than its weight allows.";
  return fmt::format("{}, or limit {} ({}).", weight, blame.name_of(*majority),
                     name_of(Knob::cpu_limit, *culprit));
}

std::string describe_cpu_use(const CgroupInterval* culprit) {
  const auto cpus = culprit != nullptr ? culprit->rate(kCpuUsage) : std::nullopt;
  if (!cpus) return "";
  std::string words = ", and used " + say_cpus(*cpus);
  if (const auto quota = culprit->level(kCpuLimit))
    words += *quota > 0 ? " with a quota of " + say_cpus(*quota) : " with no quota";
  return words;
}

}  // namespace

std::optional<Holdup> judge_neighbors(const Inquiry& inquiry, const LostTime& lost) {
  const Blame blame(inquiry, kCpuWaitByCulprit, lost.seconds);
  const std::string waited = "It waited for a CPU behind other workloads " + lost.words();
  if (met_neighbors_by_chance(inquiry, blame, lost)) {
    inquiry.note(waited + ". That is normal: together they used less than one CPU.");
    return std::nullopt;
  }
  Holdup holdup{Holdup::neighbors, lost.share,
                waited + blame.headline(lost.seconds, "behind") + '.'};
  blame.add_to(holdup, lost.seconds, [&](const Contributor& culprit) {
    return fmt::format("had its CPU for {:.2f} s of that{}", culprit.amount,
                       describe_cpu_use(blame.cgroup_of(culprit)));
  });
  holdup.remedy = advise_on_neighbors(inquiry.workload, blame);
  return holdup;
}

}  // namespace cgmeter
