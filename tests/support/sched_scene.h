#pragma once

#include <sys/resource.h>

#include <string>

#include "base/files.h"
#include "tests/support/catch.h"
#include "tests/support/crowd.h"
#include "tests/support/daemon.h"
#include "tests/support/stolen_time.h"

namespace cgmeter::test {

/// Keeps the test, and what it starts, from being starved by its own crowds.
class HighPriority {
 public:
  HighPriority() { ::setpriority(PRIO_PROCESS, 0, -20); }
  HighPriority(const HighPriority&) = delete;
  HighPriority& operator=(const HighPriority&) = delete;
  ~HighPriority() { ::setpriority(PRIO_PROCESS, 0, niceness_); }

 private:
  int niceness_ = ::getpriority(PRIO_PROCESS, 0);
};

/// A daemon that follows the scheduler, and cgroups that the rest of the machine hardly disturbs.
struct SchedScene {
  explicit SchedScene(Command flags = {}) : daemon(with_scope(std::move(flags))) {
    cgroups.set_cpu_weight("", 10'000);
    INFO(daemon.log());
    REQUIRE(occurrences(daemon.log(), "no series of") == 0);
  }

  /// Starts the crowds in order, once the daemon knows them.
  void start(std::initializer_list<const Crowd*> crowds) {
    daemon.scrape();
    stolen = {};
    for (const Crowd* crowd : crowds) crowd->start();
  }

  HighPriority priority;
  const RealCgroups cgroups{Controller::cpu, Controller::memory};
  Daemon daemon;
  StolenTime stolen;

 private:
  Command with_scope(Command flags) const {
    flags.insert(flags.end(), {cgroups.only(), "--no-collector.perf"});
    flags.insert(flags.end(), kFollowScheduler.begin(), kFollowScheduler.end());
    return flags;
  }
};

/// The sum of the series that have these labels.
inline double sum_of(const Metrics& metrics, const std::string& name, const Labels& labels) {
  double sum = 0;
  for (const Series& series : metrics.select(name, labels)) sum += series.value;
  return sum;
}

}  // namespace cgmeter::test

/// Starts a test of the collectors that follow the scheduler.
#define NEEDS_SCHED()                                                                      \
  NEEDS(::cgmeter::test::is_root(), "root");                                               \
  SKIP_UNLESS(::cgmeter::path_exists("/sys/kernel/btf/vmlinux"), "the kernel has no BTF"); \
  NEEDS(::sysconf(_SC_NPROCESSORS_ONLN) >= 2, "two CPUs")
