#pragma once

#include <functional>
#include <list>
#include <optional>

#include "base/event_loop.h"
#include "collectors/perf/plan/counter_group.h"

namespace cgmeter {

/// Gives resting groups further trial runs, at growing intervals, without blocking the event loop.
class Retrials {
 public:
  using Passed = std::function<void(const CounterGroup&)>;

  /// `topology` must outlive this.
  Retrials(EventLoop& loop, PerfKernel& kernel, const Topology& topology, Passed passed);

  /// Tries the group until it runs: on `cpu` if it failed there, or else on any CPU of its PMU.
  void add(const CounterGroup& group, std::optional<int> cpu = {});
  /// Forgets all other groups.
  void keep_only(const std::vector<CounterGroup>& groups);

 private:
  struct Candidate {
    CounterGroup group;
    std::optional<int> cpu;
    Clock::duration pause{};  // stays after a pass, so that a group can't come and go quickly
    std::optional<Clock::time_point> due;  // when its next trial starts
    std::optional<OpenGroup> in_trial;
  };

  void postpone(Candidate& candidate);
  void start_trial(Candidate& candidate);
  void advance();

  PerfKernel& kernel_;
  const Topology& topology_;
  Passed passed_;
  std::list<Candidate> candidates_;
  Timer timer_;
};

}  // namespace cgmeter
