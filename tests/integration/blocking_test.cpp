// Blocked time, against the threads' own clocks. tests/incidents has the cases that need a disk.
#include <fmt/core.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "tests/support/sched_scene.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

const Command kTimeBlocking{"--collector.blocking"};

double blocked_seconds(Daemon& daemon, const Crowd& crowd, const std::string& cause) {
  return sum_of(daemon.scrape(), "container_blocked_seconds_total",
                {{"id", crowd.id()}, {"cause", cause}});
}

/// Lets a crowd of one thread run for a while, and returns how long the thread slept meanwhile.
double run_and_time_sleep(SchedScene& scene, const Crowd& crowd) {
  scene.daemon.scrape();
  const auto began = std::chrono::steady_clock::now();
  crowd.start();
  std::this_thread::sleep_for(1s);
  crowd.stop();
  const double elapsed = seconds_since(began);
  const Crowd::Account account = crowd.account();
  return elapsed - account.run - account.wait;
}

}  // namespace

TEST_CASE("an uninterruptible sleep is timed as the thread's own clock does", "[sched]") {
  NEEDS_SCHED();
  // The call waits for a grace period of RCU.
  const auto wait_in_kernel = [] { return ::syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0); };
  NEEDS(wait_in_kernel() == 0, "membarrier()");
  SchedScene scene(kTimeBlocking);
  const Crowd sleeper(scene.cgroups, "app.service", 0, [&](Crowd&) { wait_in_kernel(); });
  const double slept = run_and_time_sleep(scene, sleeper);
  const double blocked = blocked_seconds(scene.daemon, sleeper, "kernel");
  fmt::print("measured: blocked time {:+.2f}% from the thread's clock\n",
             100 * (blocked / slept - 1));
  REQUIRE(slept > 0.1);
  CHECK(blocked / slept == Approx(1).margin(0.05));
}

TEST_CASE("a sleep that is going on is counted at each scrape, and only once", "[sched][layout]") {
  NEEDS_SCHED();
  constexpr int kThreads = 3;
  SchedScene scene(kTimeBlocking);
  const Crowd crowd(
      scene.cgroups, "app.service", 0, [](Crowd&) { std::this_thread::sleep_for(10ms); }, kThreads);
  scene.start({&crowd});
  crowd.await_rounds(2 * kThreads);
  const double earlier = blocked_seconds(scene.daemon, crowd, "stopped");
  const auto before_stop = std::chrono::steady_clock::now();
  crowd.stop();
  const auto after_stop = std::chrono::steady_clock::now();
  std::this_thread::sleep_for(500ms);
  const double least = seconds_since(after_stop);
  const double meanwhile = blocked_seconds(scene.daemon, crowd, "stopped") - earlier;
  CHECK(meanwhile / kThreads > 0.95 * least);
  CHECK(meanwhile / kThreads < 1.05 * seconds_since(before_stop));

  std::this_thread::sleep_for(500ms);
  const double stopped = seconds_since(after_stop);
  crowd.start();
  const double most = seconds_since(before_stop);
  crowd.await_rounds(crowd.rounds() + 10 * kThreads);
  const double whole = blocked_seconds(scene.daemon, crowd, "stopped") - earlier;
  CHECK(whole / kThreads > 0.95 * stopped);
  CHECK(whole / kThreads < 1.05 * most);
}

TEST_CASE("the time that a busy thread's clocks lack was lost to steal or interrupts", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd spinner(scene.cgroups, "app.service", 0);
  const double missing = run_and_time_sleep(scene, spinner);
  const double lost =
      sum_of(scene.daemon.scrape(), "container_cpu_lost_seconds_total", {{"id", spinner.id()}});
  fmt::print("measured: {:.4f} s lost, and {:.4f} s missing from the clocks\n", lost, missing);
  CHECK(lost == Approx(missing).margin(0.05));
}

TEST_CASE("an idle worker is not blocked, nor is the parent of a vfork", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene(kTimeBlocking);
  const bool has_child = GENERATE(false, true);
  const Crowd crowd(scene.cgroups, "app.service", 0, [&](Crowd&) {
    const long child = has_child ? ::syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) : -1;
    if (child <= 0) std::this_thread::sleep_for(20ms);
    if (child == 0) std::_Exit(0);
    if (child > 0) ::wait(nullptr);
  });
  const double slept = run_and_time_sleep(scene, crowd);
  REQUIRE(slept > 0.5);
  for (const char* cause : {"kernel", "io", "memory_high"})
    CHECK(blocked_seconds(scene.daemon, crowd, cause) < 0.05 * slept);
}

}  // namespace cgmeter::test
