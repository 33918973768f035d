#pragma once

#include <sys/resource.h>

#include <chrono>
#include <string>
#include <vector>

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

inline void require_scheduler_followed(Daemon& daemon) {
  INFO(daemon.log());
  REQUIRE(occurrences(daemon.log(), "no series of") == 0);
}

/// A daemon that follows the scheduler, and cgroups that the rest of the machine hardly disturbs.
struct SchedScene {
  explicit SchedScene(const Command& flags = {}) : daemon(with_scope(flags)) {
    cgroups.set_cpu_weight("", 10'000);
    require_scheduler_followed(daemon);
  }

  /// Starts the crowds in order, once the daemon knows them.
  void start(const std::vector<const Crowd*>& crowds) {
    daemon.scrape();
    stolen = {};
    for (const Crowd* crowd : crowds) crowd->start();
  }

  HighPriority priority;
  const RealCgroups cgroups{Controller::cpu, Controller::memory};
  Daemon daemon;
  StolenTime stolen;

 private:
  Command with_scope(const Command& own) const {
    Command flags = kFollowScheduler;
    flags.insert(flags.end(), {cgroups.only(), "--no-collector.perf"});
    flags.insert(flags.end(), own.begin(), own.end());
    return flags;
  }
};

/// The sum of the series that have these labels.
inline double sum_of(const Metrics& metrics, const std::string& name, const Labels& labels) {
  double sum = 0;
  for (const Series& series : metrics.select(name, labels)) sum += series.value;
  return sum;
}

inline const std::string kWait = "container_cpu_wait_seconds_total";
inline const std::string kByNeighbor = "container_cpu_wait_by_neighbor_seconds_total";
inline const std::string kCaused = "container_cpu_wait_caused_seconds_total";

inline double waited(const Metrics& metrics, const Crowd& victim, const std::string& cause = "") {
  Labels labels{{"id", victim.id()}};
  if (!cause.empty()) labels["cause"] = cause;
  return sum_of(metrics, kWait, labels);
}

inline double blamed(const Metrics& metrics, const Crowd& victim, const Crowd& culprit) {
  return sum_of(metrics, kByNeighbor, {{"id", victim.id()}, {"neighbor_id", culprit.id()}});
}

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace cgmeter::test

/// Starts a test of the collectors that follow the scheduler.
#define NEEDS_SCHED()                                                                      \
  NEEDS(::cgmeter::test::is_root(), "root");                                               \
  SKIP_UNLESS(::cgmeter::path_exists("/sys/kernel/btf/vmlinux"), "the kernel has no BTF"); \
  NEEDS(::sysconf(_SC_NPROCESSORS_ONLN) >= 2, "two CPUs")
