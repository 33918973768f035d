#include "daemon/check/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "collectors/kernel/affinity.h"
#include "collectors/kernel/own_memory.h"
#include "daemon/check/expectations.h"
#include "daemon/check/verdicts.h"

namespace cgmeter {
namespace {

/// How many times to run a workload while `group` counts. 0 skips the workload.
int runs_needed(Bench bench, const CounterGroup& group, std::span<const GroupMetric> metrics) {
  // Uncore groups get only one run of one workload: an uncore PMU has dozens of boxes, and counts
  // the whole socket's work along with ours.
  if (group.kind == PmuKind::uncore) return bench == Bench::stream ? 1 : 0;
  int runs = 0;
  const auto provide_for = [&](const Expectations& expectations) {
    constexpr int kRunsToJudge = 5;
    if (expectations.empty()) runs = std::max(runs, 1);  // nothing to judge; just report the count
    if (std::ranges::count(expectations, bench, &Expectation::bench) > 0) runs = kRunsToJudge;
  };
  for (const CounterGroup::Member& member : group.members) {
    provide_for(event_expectations(member));
    for (const GroupMetric& metric : metrics) {
      if (std::ranges::count(metric.formula.events(), member.event) > 0) {
        provide_for(metric_expectations(metric.name));
      }
    }
  }
  return runs;
}

class Measurement {
 public:
  Measurement(std::span<const CounterGroup> groups, std::span<const GroupMetric> metrics,
              const Topology& topology)
      : groups_(groups), metrics_(metrics), topology_(topology) {}

  std::vector<Finding> run() && {
    std::set<std::string> pmus;
    for (const CounterGroup& group : groups_) {
      if (group.kind == PmuKind::core) pmus.insert(group.pmu);
    }
    for (const std::string& pmu : pmus) measure_on(pmu);
    const auto needs_no_core = [](const CounterGroup& group) { return CoreCounts().runs(group); };
    if (cores_.empty() && std::ranges::any_of(groups_, needs_no_core)) measure_on("");
    for (Finding& finding : judge_counts(groups_, metrics_, cores_)) {
      findings_.push_back(std::move(finding));
    }
    return std::move(findings_);
  }

 private:
  /// The CPUs of `pmu` that are not isolated. An empty `pmu` stands for the whole host.
  std::vector<Cpu> ordinary_cpus(const std::string& pmu) const {
    std::vector<Cpu> cpus = topology_.cpus_of(pmu);
    std::erase_if(cpus, [&](const Cpu& cpu) { return topology_.isolated.contains(cpu.number); });
    return cpus;
  }

  std::vector<Cpu> usable_cpus(const std::string& pmu) const {
    std::vector<Cpu> cpus = ordinary_cpus(pmu);
    std::erase_if(cpus, [&](const Cpu& cpu) {
      return !std::ranges::binary_search(affinity_.cpus(), cpu.number);
    });
    return cpus;
  }

  void warn(const std::string& what, Error why) {
    why.message = what + ": " + why.message;
    findings_.push_back(to_finding(Finding::warning, kMeasureTopic, why));
  }

  void measure_on(const std::string& pmu) {
    const std::string place = pmu.empty() ? "" : " for " + pmu;
    const std::vector<Cpu> usable = usable_cpus(pmu);
    if (usable.empty()) {
      return warn("nothing was measured" + place,
                  {0, "each CPU is isolated, or outside this process's affinity",
                   "Run the check where it may use a CPU that is not isolated"});
    }
    const Cpu cpu = usable.back();  // the first CPUs tend to take the most interrupts
    if (!set_thread_affinity({cpu.number})) {
      const Error error = system_error(errno, "can't choose a CPU");
      return warn("nothing was measured" + place, error);
    }
    findings_.push_back(
        {Finding::note, kMeasureTopic, fmt::format("on CPU {}{}", cpu.number, place)});

    BenchResources resources{cpu.number};
    if (const auto memory = read_own_memory()) resources.room = memory->room;
    for (const Cpu& other : usable_cpus("")) {
      if (other.number != cpu.number) resources.other_cpu = other.number;
    }
    CoreCounts& counts = cores_.emplace_back(CoreCounts{pmu});
    for (int index = 0; index < kBenchCount; ++index) {
      const auto bench = static_cast<Bench>(index);
      try {
        run_bench(bench, cpu, resources, counts);
      } catch (const Failure& failure) {
        warn(fmt::format("the workload '{}' did not run", bench_name(bench)), failure.error());
      }
    }
  }

  void run_bench(Bench bench, const Cpu& cpu, const BenchResources& resources, CoreCounts& counts) {
    std::unique_ptr<Microbenchmark> benchmark;
    for (const CounterGroup& group : groups_) {
      if (!counts.runs(group) || failed_.contains(&group)) continue;
      const int runs = runs_needed(bench, group, metrics_);
      if (runs == 0) continue;
      if (!benchmark) {
        benchmark = make_microbenchmark(bench, resources);
        if (!benchmark) return;
        benchmark->run();  // faults its pages in
      }
      const auto counted = count_group(group, cpu, *benchmark, runs);
      if (!counted) {
        failed_.insert(&group);
        warn(fmt::format("{} ({}) was not measured", group.title(), group.pmu), counted.error());
        continue;
      }
      for (size_t i = 0; i < counted->size(); ++i) {
        const auto [known, is_new] =
            counts.events[group.members[i].event].emplace(bench, (*counted)[i]);
        // The boxes of an uncore PMU add up to one series.
        if (!is_new && group.kind == PmuKind::uncore) known->second.count += (*counted)[i].count;
      }
    }
  }

  Result<std::vector<BenchCount>> count_group(const CounterGroup& group, const Cpu& cpu,
                                              Microbenchmark& benchmark, int runs) const {
    if (group.kind != PmuKind::uncore) return count_bench(group, cpu.number, benchmark, runs);
    const std::vector<Cpu> readers = ordinary_cpus(group.pmu);
    // A PMU that serves part of a socket is read from one CPU in each part. Use the CPU nearest to
    // the one that runs the workload.
    const auto reader = std::ranges::min_element(readers, {}, [&](const Cpu& other) {
      return std::tuple(other.socket != cpu.socket, other.die != cpu.die, other.node != cpu.node);
    });
    if (reader == readers.end()) return Error{0, "only isolated CPUs can read it"};
    return count_bench(group, reader->number, benchmark, runs);
  }

  std::span<const CounterGroup> groups_;
  std::span<const GroupMetric> metrics_;
  const Topology& topology_;

  SavedAffinity affinity_;
  std::set<const CounterGroup*> failed_;
  std::vector<CoreCounts> cores_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> measure_plausibility(std::span<const CounterGroup> groups,
                                          std::span<const GroupMetric> metrics,
                                          const Topology& topology) {
  return Measurement(groups, metrics, topology).run();
}

}  // namespace cgmeter
