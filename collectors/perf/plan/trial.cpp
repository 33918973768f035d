#include "collectors/perf/plan/trial.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <thread>

#include "collectors/perf/plan/refusals.h"

namespace cgmeter {
namespace {

/// Replaces tracepoints with dummy events for a trial, because closing a tracepoint's last event
/// waits tens of milliseconds for an RCU grace period. A dummy event needs the same permission as a
/// tracepoint, and neither needs a counter. Two kinds are not replaced: ftrace's own tracepoints,
/// which the kernel restricts further, and a tracepoint given by ID, which may be one of ftrace's
/// or may not exist.
CounterGroup with_dummies_for_tracepoints(CounterGroup group) {
  for (CounterGroup::Member& member : group.members) {
    const bool is_by_name = member.event.find(':') < member.event.find('/');
    if (member.encoding.type != PERF_TYPE_TRACEPOINT || !is_by_name ||
        member.event.starts_with("ftrace:"))
      continue;
    member.encoding.type = PERF_TYPE_SOFTWARE;
    member.encoding.config = {PERF_COUNT_SW_DUMMY};
  }
  return group;
}

}  // namespace

bool has_run(OpenGroup& group) {
  std::vector<Count> counts(group.size());
  return group.read(counts) == 0 && counts.front().running > 0;
}

Result<OpenGroup> Trial::open(const CounterGroup& group, OpenGroup::Start start) {
  const std::optional<int> cpu = topology_.trial_cpu_of(group.pmu);
  if (!cpu) return Error{EAGAIN, "its CPUs are offline"};
  return OpenGroup::open(kernel_, with_dummies_for_tracepoints(group), -1, *cpu, start);
}

int Trial::open_error(const CounterGroup& group) {
  const auto opened = open(group, OpenGroup::Start::immediately);
  const int error = opened ? 0 : opened.error().code;
  if (is_shortage(error)) throw Failure(opened.error());
  return error == EAGAIN || error == EBUSY ? 0 : error;
}

bool Trial::may_count() {
  const Encoding clock{
      "software", PmuKind::software, PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}};
  return !is_permission_error(open_error({clock.pmu, clock.kind, {{"cpu-clock", clock}}}));
}

std::vector<size_t> Trial::never_running(const std::vector<CounterGroup>& groups,
                                         const std::vector<CounterGroup>& running,
                                         const std::function<void()>& while_waiting) {
  constexpr std::chrono::milliseconds kPause{1};
  std::map<size_t, OpenGroup> waiting;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].kind == PmuKind::software || std::ranges::count(running, groups[i]) > 0) continue;
    auto opened = open(groups[i], OpenGroup::Start::together);
    if (opened && !has_run(*opened)) waiting.emplace(i, std::move(*opened));
  }
  for (int round = 0; round < kTrialRunTime / kPause && !waiting.empty(); ++round) {
    std::this_thread::sleep_for(kPause);
    if (while_waiting) while_waiting();
    for (auto entry = waiting.begin(); entry != waiting.end();) {
      entry = has_run(entry->second) ? waiting.erase(entry) : std::next(entry);
    }
  }
  std::vector<size_t> indexes;
  indexes.reserve(waiting.size());
  for (const auto& [index, group] : waiting) indexes.push_back(index);
  return indexes;
}

}  // namespace cgmeter
