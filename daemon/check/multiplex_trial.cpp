#include "daemon/check/multiplex_trial.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace cgmeter {
namespace {

/// Spans many of the kernel's multiplexing rotations, which come every 1 to 10 ms.
constexpr std::chrono::milliseconds kMultiplexTrialTime{200};

/// The smallest running / enabled ratio of any hardware group; nothing if there is no such group.
Result<std::optional<double>> least_share(PerfKernel& kernel, const Topology& topology,
                                          const PerfPlan& plan, size_t core_sets) {
  std::vector<OpenGroup> groups;
  for (const CounterGroup& group : plan.groups) {
    const std::optional<int> cpu = topology.trial_cpu_of(group.pmu);
    if (group.kind == PmuKind::software || !cpu || plan.is_unschedulable(group)) continue;
    for (size_t set = 0; set < (group.kind == PmuKind::core ? core_sets : 1); ++set) {
      auto opened = OpenGroup::open(kernel, group, -1, *cpu);
      if (!opened) return opened.error();
      groups.push_back(std::move(*opened));
    }
  }
  std::optional<double> least;
  if (groups.empty()) return least;

  std::array<Count, kMaxEvents> counts;
  // Discard the counts so far: the first groups ran alone until the others were opened.
  for (OpenGroup& group : groups) static_cast<void>(group.read(counts));
  std::this_thread::sleep_for(kMultiplexTrialTime);
  for (OpenGroup& group : groups) {
    if (const int error = group.read(counts)) return system_error(error, "can't read an event");
    least = std::min(least.value_or(1), measured_share(counts.front()));
  }
  return least;
}

}  // namespace

Finding try_multiplexing(PerfKernel& kernel, const Topology& topology, const PerfPlan& plan,
                         size_t core_sets) {
  const auto share = least_share(kernel, topology, plan, core_sets);
  if (!share) return {Finding::warning, kMultiplexingTopic, "not known: " + share.error().message};
  if (!*share) return {Finding::ok, kMultiplexingTopic, "none: no hardware event is counted"};

  Finding finding = multiplexing_finding(**share);
  if (finding.level == Finding::ok || core_sets == 1) return finding;
  const auto alone = least_share(kernel, topology, plan, 1);
  if (alone && multiplexing_finding(alone->value_or(0)).level == Finding::ok) {
    finding.remedy =
        "They fit once, but the cgroup backend counts them for / and for a container at the same "
        "time. Use --perf.backend=bpf or --no-cgroup.root";
  }
  return finding;
}

}  // namespace cgmeter
