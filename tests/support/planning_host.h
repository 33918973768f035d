#pragma once

#include <string>
#include <vector>

#include "collectors/perf/plan/plan.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {

/// A fake machine of four CPUs, for tests of what becomes of events' names.
struct PlanningHost : FakeMachine {
  PlanningHost() : FakeMachine(1, 1, 4) {}

  void add_event(const std::string& pmu, const std::string& name, const std::string& terms) const {
    root.write("sys/bus/event_source/devices/" + pmu + "/events/" + name, terms + "\n");
  }

  /// Starts the daemon with these events.
  PerfPlan plan_for(const std::string& events, std::vector<std::string> flags = {}) {
    flags.push_back("--perf.events=" + events);
    start(flags);
    return plan();
  }

  PerfPlan plan() { return perf_status().plan; }
};

/// Each group as "PMU:{a,b}", with blanks between them.
inline std::string describe_groups(const PerfPlan& plan) {
  std::string text;
  for (const CounterGroup& group : plan.groups) {
    text += (text.empty() ? "" : " ") + group.pmu + ":" + group.title();
  }
  return text;
}

/// The warnings that the plan gives, each on a line.
inline std::string describe_shortfalls(const PerfPlan& plan) {
  std::string text;
  for (const Error& error : group_by_cause(plan.shortfalls)) text += error.text() + "\n";
  return text;
}

}  // namespace cgmeter::test
