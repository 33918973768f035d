// For the guests that have more CPUs: see tests/vm/run.
#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "tests/support/bpf_usage.h"
#include "tests/support/sched_scene.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

/// More than a quota's timer looks at one by one.
int online_cpus() {
  const auto cpus = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  REQUIRE(cpus >= 20);
  return cpus;
}

void check_faults_on_each_cpu(const RealCgroups& cgroups, Daemon& daemon) {
  const std::string id = cgroups.make("faulter");
  const Workload faulter(cgroups, "faulter");
  faulter.touch(1);  // the first order faults in the workload's own code
  const double before = daemon.scrape().count(id, "page-faults");
  double faults = 0;
  for (int cpu = 0; cpu < ::sysconf(_SC_NPROCESSORS_ONLN); ++cpu) {
    faulter.pin_to(cpu);
    faults += faulter.touch(10 + cpu).page_faults;
  }
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count(id, "page-faults") - before == faults);
  CHECK(metrics.value("cgmeter_perf_bpf_entries") < 10);  // none for each CPU
}

/// Each CPU runs the workload briefly and then idles, while CPU 0 goes on at a lower rate.
void check_peak_of_idle_cpus(SchedScene& scene, int cpus) {
  const Crowd hopper(scene.cgroups, "hopper", 0, [&](Crowd& self) {
    if (self.rounds() > 0) return sleep_for(20ms);
    for (int cpu = cpus - 1; cpu >= 0; --cpu) {
      pin_process(0, cpu);
      Crowd::burn(500us);
    }
  });
  scene.start({&hopper});
  hopper.await_rounds(20);
  hopper.stop();
  const double cores =
      scene.daemon.scrape().value("container_cpu_peak_cores", {{"id", hopper.id()}});
  fmt::print("measured: a peak of {:.3f} CPUs, for {:.1f} ms in all\n", cores,
             1e3 * hopper.account().run);
  CHECK(cores >= cpus * 500e-6 / 0.1);
  CHECK(cores < 1.1 * hopper.account().run / 0.1 + 0.05);
}

/// The threads wake while the quota is used up, so no switch shows that their queues are throttled.
void check_quota_on_every_cpu(SchedScene& scene, int cpus) {
  std::atomic<int> threads = 0;
  const auto job = [&](Crowd&) {
    pin_process(0, threads++ % cpus);
    for (;;) {
      Crowd::burn(500us);
      sleep_for(5ms);
    }
  };
  const Crowd victim(scene.cgroups, "victim", {}, job, cpus);
  scene.start({&victim});
  sleep_for(300ms);  // for each thread to get to its CPU
  scene.cgroups.set_cpu_quota("victim", 0.2);
  const Metrics before = scene.daemon.scrape();
  sleep_for(1500ms);
  victim.stop();
  const Metrics after = scene.daemon.scrape();
  const double wait = waited(after, victim) - waited(before, victim);
  const double by_limit = waited(after, victim, "own_limit") - waited(before, victim, "own_limit");
  fmt::print("measured: own_limit is {:.1f}% of {:.1f} s\n", 100 * by_limit / wait, wait);
  CHECK(wait > cpus * 0.5);
  CHECK(by_limit / wait > 0.92);  // the first 16 queues of 20 would explain 0.8
  CHECK(waited(after, victim) / victim.account().wait == Approx(1).margin(0.02));
}

}  // namespace

// One test, since the guest takes long to load the programs.
TEST_CASE("on a large machine the maps are small, and counts, peaks and waits are right",
          "[.many-cpus]") {
  const int cpus = online_cpus();
  REQUIRE(::libbpf_num_possible_cpus() >= 192);
  SchedScene scene({"--collector.perf", "--perf.events=cpu-clock,cs,migrations,page-faults",
                    "--cgroup.bpf-reads"});
  const double mib = bpf_map_bytes(scene.daemon.pid()) / (1 << 20);
  fmt::print("measured: {:.1f} MiB of maps\n", mib);
  CHECK(mib <= 16);
  check_faults_on_each_cpu(scene.cgroups, scene.daemon);
  check_peak_of_idle_cpus(scene, cpus);
  check_quota_on_every_cpu(scene, cpus);
  CHECK_FALSE(scene.daemon.scrape().has("cgmeter_errors_total"));
}

}  // namespace cgmeter::test
