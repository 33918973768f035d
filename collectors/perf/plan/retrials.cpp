#include "collectors/perf/plan/retrials.h"

#include <algorithm>

#include "collectors/perf/plan/trial.h"

namespace cgmeter {
namespace {

constexpr std::chrono::seconds kFirstRetrial{1};
constexpr std::chrono::minutes kSlowestRetrial{5};
constexpr std::chrono::milliseconds kRetrialCheckPause{25};

}  // namespace

Retrials::Retrials(EventLoop& loop, PerfKernel& kernel, const Topology& topology, Passed passed)
    : kernel_(kernel),
      topology_(topology),
      passed_(std::move(passed)),
      timer_(loop, [this] { advance(); }) {}

void Retrials::add(const CounterGroup& group, std::optional<int> cpu) {
  auto candidate = std::ranges::find(candidates_, group, &Candidate::group);
  if (candidate == candidates_.end()) candidate = candidates_.insert(candidate, {group});
  candidate->cpu = cpu;
  if (!candidate->due) postpone(*candidate);
}

void Retrials::keep_only(const std::vector<CounterGroup>& groups) {
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    return std::ranges::count(groups, candidate.group) == 0;
  });
}

void Retrials::postpone(Candidate& candidate) {
  candidate.in_trial.reset();
  candidate.pause =
      std::clamp<Clock::duration>(2 * candidate.pause, kFirstRetrial, kSlowestRetrial);
  candidate.due = Clock::now() + candidate.pause;
  timer_.arm(candidate.pause);
}

void Retrials::start_trial(Candidate& candidate) {
  // Forget the requested CPU unless the group opens there, because the CPU may be offline.
  std::optional<int> cpu = std::exchange(candidate.cpu, {});
  if (!cpu || topology_.isolated.contains(*cpu)) cpu = topology_.trial_cpu_of(candidate.group.pmu);
  candidate.due = Clock::now();
  if (cpu) {
    auto opened = OpenGroup::open(kernel_, candidate.group, -1, *cpu);
    if (opened) candidate.in_trial.emplace(std::move(*opened));
  }
  if (candidate.in_trial) {
    candidate.cpu = cpu;
  } else {
    postpone(candidate);
  }
}

void Retrials::advance() {
  std::vector<CounterGroup> passed;
  for (Candidate& candidate : candidates_) {
    if (!candidate.due) continue;
    if (!candidate.in_trial && Clock::now() >= *candidate.due) start_trial(candidate);
    if (!candidate.in_trial) {
      timer_.arm(*candidate.due - Clock::now());
    } else if (has_run(*candidate.in_trial)) {
      candidate.in_trial.reset();
      candidate.due.reset();
      passed.push_back(candidate.group);
    } else if (Clock::now() >= *candidate.due + kTrialRunTime) {
      postpone(candidate);
    } else {
      timer_.arm(kRetrialCheckPause);
    }
  }
  for (const CounterGroup& group : passed) passed_(group);
}

}  // namespace cgmeter
