// Waits for a CPU, against the scheduler's own account of each thread.
#include <fmt/core.h>

#include <csignal>
#include <list>
#include <thread>

#include "collectors/bpf/skeleton.h"
#include "tests/support/sched_scene.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

/// Stops the victim, and returns the scrape that it has checked.
Metrics check_whole_wait(SchedScene& scene, const Crowd& victim) {
  victim.stop();
  Metrics metrics = scene.daemon.scrape();
  const double run_delay = victim.account().wait;
  REQUIRE(run_delay > 0.1);
  fmt::print("measured: {}: {:+.2f}% from run_delay, {:.2f}% unknown\n", victim.id(),
             100 * (waited(metrics, victim) / run_delay - 1),
             100 * waited(metrics, victim, "unknown") / run_delay);
  CHECK(waited(metrics, victim) / run_delay == Approx(1).margin(0.02));
  CHECK(waited(metrics, victim, "unknown") / run_delay < 0.02);
  CHECK(sum_of(metrics, kByNeighbor, {{"id", victim.id()}}) ==
        Approx(waited(metrics, victim, "neighbor")).margin(1e-3));
  return metrics;
}

/// The victim was ready all the while that the culprit ran. Steal time and interrupts are in both
/// the blame and the run time, or in neither.
void check_blame(double blame, const Crowd& culprit) {
  const double run = culprit.account().run;
  fmt::print("measured: {}: blame {:+.2f}% from its run time\n", culprit.id(),
             100 * (blame / run - 1));
  CHECK(blame / run > 0.95);
  CHECK(blame / run < 1.05);
}

}  // namespace

TEST_CASE("a wait is shared by run time among those on that CPU, and nobody else",
          "[sched][layout]") {
  NEEDS_SCHED();
  // Every cgroup is selected, as any workload of this machine may wait behind the hog too.
  SchedScene scene({"--cgroup.include=", "--contention.neighbors=16"});
  const RealCgroups elsewhere;
  const Crowd third_party(elsewhere, "third.service", 0, [](Crowd&) { sleep_for(20ms); });
  const Crowd victim(scene.cgroups, "victim", 0);
  const Crowd hog(scene.cgroups, "batch/hog", 0);
  const Crowd far(scene.cgroups, "far", 1);
  const Crowd waker(scene.cgroups, "waker", 0, [](Crowd&) { sleep_for(940us); });
  scene.cgroups.set_cpu_weight("waker", 1000);
  scene.start({&victim, &hog, &far, &waker, &third_party});
  waker.await_rounds(1000);
  for (const Crowd* crowd : {&hog, &far, &waker, &third_party}) crowd->stop();

  const Metrics metrics = check_whole_wait(scene, victim);
  check_blame(blamed(metrics, victim, hog), hog);
  check_blame(blamed(metrics, victim, waker), waker);

  CHECK_FALSE(metrics.has(kByNeighbor, {{"id", victim.id()}, {"neighbor_id", far.id()}}));
  const double caused = sum_of(metrics, kCaused, {{"id", hog.id()}});
  const double named = sum_of(metrics, kByNeighbor, {{"neighbor_id", hog.id()}});
  CHECK(caused > named - 2e-3);
  CHECK(caused < named + sum_of(metrics, kByNeighbor, {{"neighbor", "other"}}) + 2e-3);
  CHECK(waited(metrics, victim, "self") == 0);
  CHECK(metrics.has(kByNeighbor, {{"id", victim.id()}, {"neighbor", hog.id()}}));
  CHECK_FALSE(metrics.has(kWait, {{"id", scene.cgroups.id("batch")}}));
}

TEST_CASE("waits add up for threads that migrate, fork, or number 200", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd first_hog(scene.cgroups, "first", 0);
  const Crowd second_hog(scene.cgroups, "second", 1);
  const auto run = [&](const Crowd& victim) {
    INFO(victim.id());
    scene.start({&first_hog, &second_hog, &victim});
    victim.await_rounds(40);
    sleep_for(1s);
    for (const Crowd* crowd : {&victim, &first_hog, &second_hog}) crowd->stop();
    return check_whole_wait(scene, victim);
  };

  const Crowd balanced(
      scene.cgroups, "balanced", {},
      [](Crowd&) {
        Crowd::burn(5ms);
        sleep_for(500us);
      },
      5);
  const Metrics metrics = run(balanced);
  CHECK(blamed(metrics, balanced, first_hog) > 0);
  CHECK(blamed(metrics, balanced, second_hog) > 0);

  run(Crowd(
      scene.cgroups, "hopping", {},
      [](Crowd&) {
        thread_local int hops = 0;
        pin_process(0, ++hops % 2);
        Crowd::burn(2ms);
      },
      3));
  run(Crowd(scene.cgroups, "forking", {},
            [](Crowd& crowd) { crowd.in_child([] { Crowd::burn(10ms); }); }));
  run(Crowd(scene.cgroups, "many", {}, Crowd::spin, 200));
}

TEST_CASE("200 threads wait for each other and for a hog as each had the CPU", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  // On one CPU, or the shares would depend on how the kernel spreads the threads.
  const Crowd hog(scene.cgroups, "hog", 0);
  const Crowd many(scene.cgroups, "many", 0, Crowd::spin, 200);
  scene.start({&many});
  many.await_rounds(1);
  hog.start();
  hog.await_rounds(1);
  const Metrics before = scene.daemon.scrape();
  sleep_for(3s);  // long beside a scrape, which reads the CPU times and the waits in turn
  const Metrics after = scene.daemon.scrape();

  const double for_itself = waited(after, many, "self") - waited(before, many, "self");
  const double for_hog = blamed(after, many, hog) - blamed(before, many, hog);
  // Over so short a time, equal weights need not give equal shares.
  const auto ran = [&](const Crowd& crowd) {
    const std::string usage = "container_cpu_usage_seconds_total";
    return sum_of(after, usage, {{"id", crowd.id()}}) - sum_of(before, usage, {{"id", crowd.id()}});
  };
  const double own_part = ran(many) / (ran(many) + ran(hog));
  fmt::print("measured: the threads had {:.3f} of the CPU, and {:.3f} of the blame\n", own_part,
             for_itself / (for_itself + for_hog));
  CHECK(for_itself / (for_itself + for_hog) == Approx(own_part).margin(0.05));
}

TEST_CASE("among many workloads that switch fast, sampled blame stays within 5%", "[sched][long]") {
  NEEDS_SCHED();
  SchedScene scene({"--contention.neighbors=1"});
  const Crowd hog(
      scene.cgroups, "hog", 0,
      [](Crowd&) {
        Crowd::burn(200us);
        ::sched_yield();
      },
      8);
  scene.cgroups.set_cpu_weight("hog", 3000);
  std::list<Crowd> crowd;
  for (int i = 0; i < 60; ++i)
    crowd.emplace_back(scene.cgroups, std::to_string(i), 0, [](Crowd&) { ::sched_yield(); });
  scene.start({});
  for (const Crowd& each : crowd) each.start();
  hog.start();
  sleep_for(2s);
  hog.stop();
  for (const Crowd& each : crowd) each.stop();
  const Metrics metrics = check_whole_wait(scene, crowd.front());
  check_blame(sum_of(metrics, kCaused, {{"id", hog.id()}}) / 60, hog);
  CHECK(metrics.has(kByNeighbor, {{"id", crowd.front().id()}, {"neighbor_id", hog.id()}}));
}

TEST_CASE("a wait that is still going on is in the scrape, and is not counted again", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd hog(scene.cgroups, "hog", 0);
  const Crowd victim(scene.cgroups, "victim", 0);
  const std::string cause = GENERATE("neighbor", "own_limit");
  CAPTURE(cause);
  if (cause == "neighbor") {
    scene.cgroups.set_cpu_weight("hog", 10'000);
    scene.cgroups.set_cpu_weight("victim", 1);
  } else {
    scene.cgroups.set_cpu_quota("victim", 0.01, 1'000'000);
  }
  scene.start({&hog, &victim});
  sleep_for(300ms);

  const auto start = std::chrono::steady_clock::now();
  const Metrics first = scene.daemon.scrape();
  const double first_end = seconds_since(start);
  const double run = victim.account().run;
  sleep_for(400ms);
  const double second_start = seconds_since(start);
  const Metrics second = scene.daemon.scrape();
  const double longest = seconds_since(start);
  const double shortest = second_start - first_end - (victim.account().run - run);
  const double increase = waited(second, victim, cause) - waited(first, victim, cause);
  const double others = waited(second, victim) - waited(first, victim) - increase;
  CHECK(increase + others > 0.98 * shortest);
  CHECK(increase + others < 1.02 * longest);
  CHECK(increase > 4 * others);
  hog.stop();
  check_whole_wait(scene, victim);
}

TEST_CASE("a scrape has the waits of more threads than one run of the program may visit",
          "[sched]") {
  NEEDS_SCHED();
  constexpr int kThreads = 600;
  SchedScene scene;
  const Crowd hog(scene.cgroups, "hog", 1);
  const Crowd victim(scene.cgroups, "victim", 1, Crowd::spin, kThreads);
  scene.start({&victim});
  victim.await_rounds(1);
  // The first threads to wake preempt the thread that wakes the rest. SIGCONT wakes all at once.
  victim.stop();
  victim.start();
  scene.cgroups.set_cpu_weight("hog", 10'000);
  hog.start();
  sleep_for(200ms);

  const auto start = std::chrono::steady_clock::now();
  const Metrics first = scene.daemon.scrape();
  const double first_end = seconds_since(start);
  sleep_for(400ms);
  const double second_start = seconds_since(start);
  const Metrics second = scene.daemon.scrape();
  const double longest = seconds_since(start);
  const double increase = waited(second, victim) - waited(first, victim);
  CHECK(increase / kThreads > 0.98 * (second_start - first_end));
  CHECK(increase / kThreads < 1.02 * longest);
  CHECK(waited(second, victim, "unknown") - waited(first, victim, "unknown") < 0.02 * increase);
  CHECK(blamed(second, victim, hog) - blamed(first, victim, hog) > increase / 2);
}

TEST_CASE("time under a quota is blamed on nobody, and a hog shows beside it", "[sched][layout]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd hog(scene.cgroups, "hog", 0);
  for (const auto& [name, limited, cause, other_cause] :
       {std::tuple{"own", "own", "own_limit", "parent_limit"},
        {"slice/pod/inner", "slice", "parent_limit", "own_limit"}}) {
    CAPTURE(cause);
    const Crowd victim(scene.cgroups, name, 0);
    scene.cgroups.set_cpu_quota(limited, 0.2);
    scene.start({&hog, &victim});
    sleep_for(1500ms);
    const Metrics metrics = check_whole_wait(scene, victim);
    const double throttled = metrics.value("container_cpu_cfs_throttled_seconds_total",
                                           {{"id", scene.cgroups.id(limited)}});
    CHECK(throttled > 0.5);
    // The kernel's figure lacks a last stretch that has not ended, or has the rest of that period.
    CHECK(waited(metrics, victim, cause) == Approx(throttled).margin(0.1));
    CHECK(waited(metrics, victim, other_cause) == 0);
    // While it has quota left, the two take equal turns. The hog runs for the rest of the time too.
    const double run = victim.account().run;
    CHECK(blamed(metrics, victim, hog) > 0.5 * run);
    CHECK(blamed(metrics, victim, hog) < 1.5 * run + scene.stolen.seconds());
  }
}

TEST_CASE("a throttle that a write to the quota ends is blamed on nobody", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd victim(scene.cgroups, "victim", 0);
  const Crowd hog(scene.cgroups, "hog", 0, [](Crowd&) {
    Crowd::burn(5ms);
    sleep_for(5ms);
  });
  scene.start({&hog, &victim});
  for (int round = 0; round < 10; ++round) {
    scene.cgroups.set_cpu_quota("victim", 0.002, 1'000'000);
    sleep_for(100ms);
  }
  hog.stop();
  scene.cgroups.set_cpu_quota("victim", 1);
  victim.stop();
  const Metrics metrics = scene.daemon.scrape();
  const double run_delay = victim.account().wait;
  REQUIRE(run_delay > 0.5);
  CHECK(waited(metrics, victim) / run_delay == Approx(1).margin(0.02));
  // The hog can hold it up only for about as long as it has quota to run.
  CHECK(waited(metrics, victim, "own_limit") + waited(metrics, victim, "unknown") >
        0.95 * run_delay - 2 * victim.account().run);
  if (running_kernel_version() >= KernelVersion(6, 6))
    CHECK(waited(metrics, victim, "unknown") / run_delay < 0.02);
}

TEST_CASE("a quota that threads on several CPUs share explains their whole wait", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  std::atomic<int> threads = 0;
  const auto spin_on_own_cpu = [&](Crowd&) {
    pin_process(0, threads++ % 2);
    for (;;) Crowd::burn(1ms);
  };
  const Crowd victim(scene.cgroups, "victim", {}, spin_on_own_cpu, 8);
  const int period = GENERATE(100'000, 10'000);
  CAPTURE(period);
  scene.start({&victim});
  sleep_for(200ms);  // for each thread to get to its CPU
  scene.cgroups.set_cpu_quota("victim", 0.2, period);
  sleep_for(1500ms);
  const Metrics metrics = check_whole_wait(scene, victim);
  // The kernel adds up its CPUs' throttled time, and each has four threads.
  const double throttled =
      4 * metrics.value("container_cpu_cfs_throttled_seconds_total", {{"id", victim.id()}});
  fmt::print("measured: period {}: own_limit {:+.2f}% from the throttled time\n", period,
             100 * (waited(metrics, victim, "own_limit") / throttled - 1));
  CHECK(throttled > 4);
  CHECK(waited(metrics, victim, "own_limit") / throttled == Approx(1).margin(0.1));
}

TEST_CASE("the worst culprit is always named, and no counter falls or jumps", "[sched][long]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd victim(scene.cgroups, "victim", 0);
  std::list<Crowd> hogs;
  for (int i = 0; i < 6; ++i) hogs.emplace_back(scene.cgroups, "hog" + std::to_string(i), 0);
  scene.start({&victim});
  Metrics before = scene.daemon.scrape();
  auto length = 100ms;
  for (const Crowd& hog : hogs) {
    hog.start();
    while (hog.account().run < std::chrono::duration<double>(length).count()) sleep_for(20ms);
    hog.stop();
    length = length * 3 / 2;
    const Metrics after = scene.daemon.scrape();
    check_blame(blamed(after, victim, hog), hog);
    const double new_wait = waited(after, victim, "neighbor") - waited(before, victim, "neighbor");
    double increases = 0;
    for (const Series& series : after.select(kByNeighbor, {{"id", victim.id()}})) {
      const double increase = series.value - sum_of(before, kByNeighbor, series.labels);
      CHECK(increase >= 0);
      increases += increase;
    }
    CHECK(increases == Approx(new_wait).margin(0.005));
    CHECK(after.select(kByNeighbor, {{"id", victim.id()}}).size() <= 3 + 1);
    before = after;
  }
}

TEST_CASE("with --contention.neighbors=0 no series names another workload", "[sched][long]") {
  NEEDS_SCHED();
  SchedScene scene({"--contention.neighbors=0"});
  const Crowd victim(scene.cgroups, "victim", 0);
  const Crowd hog(scene.cgroups, "hog", 0);
  scene.start({&victim, &hog});
  sleep_for(500ms);
  const Metrics metrics = check_whole_wait(scene, victim);
  CHECK(metrics.value(kByNeighbor, {{"id", victim.id()}, {"neighbor", "other"}}) > 0.1);
  for (const Series& series : metrics.all()) CHECK_FALSE(series.labels.contains("neighbor_id"));
}

TEST_CASE("a job that ends between two scrapes keeps its wait, and is blamed", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd victim(scene.cgroups, "victim", 0);
  scene.start({&victim});
  Crowd::Account account;
  {
    const Crowd job(scene.cgroups, "job.service", 0);
    job.start();
    sleep_for(1s);
    job.stop();
    account = job.account();
  }
  scene.cgroups.remove("job.service");
  const Metrics metrics = check_whole_wait(scene, victim);
  const std::string id = scene.cgroups.id("job.service");
  CHECK(sum_of(metrics, kWait, {{"id", id}}) == Approx(account.wait).epsilon(0.05));
  CHECK(metrics.value(kByNeighbor, {{"id", victim.id()}, {"neighbor_id", id}}) >
        0.95 * account.run);
}

TEST_CASE("the load average is in thousandths of a thread, behind cAdvisor's flags",
          "[sched][long]") {
  NEEDS_SCHED();
  const std::string load = "container_cpu_load_average_10s";
  SchedScene scene({"-enable_load_reader"});
  Daemon plain({scene.cgroups.only()});
  const Crowd three(scene.cgroups, "three", 0, Crowd::spin, 3);
  const Crowd idle(scene.cgroups, "idle", 0);
  scene.start({&three});
  const auto start = std::chrono::steady_clock::now();
  sleep_for(2s);
  // The last 30 s are kept, which have 95% of the weight.
  const auto expected = [&] { return 3000 * -std::expm1(-seconds_since(start) / 10) / 0.945; };
  const double least = expected();
  const Metrics metrics = scene.daemon.scrape();
  CHECK(metrics.value(load, {{"id", three.id()}}) > 0.9 * least);
  CHECK(metrics.value(load, {{"id", three.id()}}) < 1.1 * expected());
  CHECK(metrics.value(load, {{"id", idle.id()}}) == 0);
  CHECK_FALSE(plain.scrape().has(load));
}

TEST_CASE("the latency histogram has each wait once, in its bucket", "[sched]") {
  NEEDS_SCHED();
  const std::string name = "container_cpu_wait_duration_seconds";
  SchedScene scene({"--collector.latency"});
  const Crowd victim(scene.cgroups, "victim", 0);
  const Crowd hog(scene.cgroups, "hog", 0);
  scene.cgroups.set_cpu_quota("victim", 0.2, 200'000);
  scene.start({&hog, &victim});
  sleep_for(1500ms);
  const Metrics metrics = check_whole_wait(scene, victim);
  const auto up_to = [&](const char* bound) {
    return metrics.value(name + "_bucket", {{"id", victim.id()}, {"le", bound}});
  };
  const Labels own{{"id", victim.id()}};
  CHECK(metrics.value(name + "_sum", own) == Approx(victim.account().wait).epsilon(0.02));
  CHECK(metrics.value(name + "_count", own) == Approx(victim.account().turns).epsilon(0.02));
  CHECK(up_to("+Inf") == metrics.value(name + "_count", own));
  // Once a period it waits for the quota, for about 120 of 200 ms.
  CHECK(up_to("0.25") - up_to("0.05") ==
        Approx(metrics.value("container_cpu_cfs_throttled_periods_total", own)).margin(2));
  CHECK(up_to("0.25") - up_to("0.05") >= 5);
}

}  // namespace cgmeter::test
