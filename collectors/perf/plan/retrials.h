#pragma once

#include <functional>
#include <list>
#include <optional>

#include "base/event_loop.h"
#include "collectors/perf/plan/counter_group.h"

namespace cgmeter {

/// Repeats the trial runs of unschedulable groups at growing intervals, without blocking the event
/// loop.
class Retrials {
 public:
  using Passed = std::function<void(const CounterGroup&)>;

  /// `topology` must outlive this.
  Retrials(EventLoop& loop, PerfKernel& kernel, const Topology& topology, Passed passed);

  /// Repeats the group's trial until it gets counters, and then calls `passed`. `cpu` is the CPU on
  /// which the group failed to run. Without `cpu`, any CPU of the group's PMU is used.
  void add(const CounterGroup& group, std::optional<int> cpu = {});
  /// Forgets every group that is not in `groups`.
  void keep_only(const std::vector<CounterGroup>& groups);

 private:
  struct Candidate {
    CounterGroup group;
    std::optional<int> cpu;
    // The back-off between trials. It is not reset when the group passes, so that a group can't
    // flap between running and unschedulable.
    Clock::duration pause{};
    std::optional<Clock::time_point> due;  // when its trial starts; nullopt once it has passed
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
