// Which workloads have an account for their waits, as cgroups come and go.
#include <fmt/core.h>

#include <thread>

#include "tests/support/sched_scene.h"

namespace cgmeter::test {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

TEST_CASE("a workload for which the map has no room is counted and logged", "[sched][long]") {
  NEEDS_SCHED();
  SchedScene scene({"--contention.max-workloads=1"});
  const Crowd first(scene.cgroups, "first", 0);
  const Crowd second(scene.cgroups, "second", 0);
  const Metrics metrics = scene.daemon.scrape();
  CHECK(metrics.select(kCaused).size() <= 1);
  CHECK(metrics.value("cgmeter_errors_total", {{"reason", "bpf_map_full"}}) >= 1);
  CHECK_THAT(scene.daemon.log(), has_text("raise --contention.max-workloads"));
}

TEST_CASE("empty units don't take the account of a workload that has just ended", "[sched][long]") {
  NEEDS_SCHED();
  SchedScene scene({"--contention.max-workloads=20"});
  const Crowd hog(scene.cgroups, "hog.service", 0);
  double before = 0;
  {
    const Crowd job(scene.cgroups, "job.service", 0);
    scene.start({&hog, &job});
    sleep_for(100ms);
    before = waited(scene.daemon.scrape(), job);
    for (int i = 0; i < 30; ++i) scene.cgroups.make(fmt::format("x{}.service", i));
  }
  scene.cgroups.remove("job.service");
  for (int i = 30; i < 60; ++i) scene.cgroups.make(fmt::format("x{}.service", i));
  CHECK(before > 0);
  CHECK(sum_of(scene.daemon.scrape(), kWait, {{"id", scene.cgroups.id("job.service")}}) >= before);
}

TEST_CASE("a path that is made again at once loses none of its jobs' waits", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd hog(scene.cgroups, "hog", 0);
  scene.start({&hog});
  double run_delay = 0;
  for (int run = 0; run < 30; ++run) {
    {
      const Crowd job(scene.cgroups, "job.service", 0);
      job.start();
      sleep_for(60ms);
      job.stop();
      run_delay += job.account().wait;
    }
    scene.cgroups.remove("job.service");
  }
  const double wait =
      sum_of(scene.daemon.scrape(), kWait, {{"id", scene.cgroups.id("job.service")}});
  fmt::print("measured: a path made 30 times: {:+.2f}% from run_delay\n",
             100 * (wait / run_delay - 1));
  CHECK(wait / run_delay > 0.97);
}

}  // namespace cgmeter::test
