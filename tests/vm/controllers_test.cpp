// The statistics collectors on a pure cgroup v2 host.
#include <csignal>

#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

struct Controllers {
  Controllers() {
    set("", "cgroup.subtree_control", "+cpu +memory");
    cgroups.make("work");
  }
  void set(const std::string& name, const std::string& file, const std::string& value) const {
    write_existing_file(cgroups.path(name, Controller::unified) + "/" + file, value);
  }

  RealCgroups cgroups;
  Labels work{{"id", cgroups.id("work")}};
};

}  // namespace

TEST_CASE_METHOD(Controllers, "a memory limit shows as soon as it is set, with the usage") {
  Daemon daemon({cgroups.only()});
  CHECK(daemon.scrape().value("container_spec_memory_limit_bytes", work) == 0);
  set("work", "memory.max", "67108864");
  set("work", "memory.low", "8388608");
  Workload(cgroups, "work").touch(4096);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.value("container_spec_memory_limit_bytes", work) == 67108864);
  CHECK(metrics.value("container_spec_memory_reservation_limit_bytes", work) == 8388608);
  CHECK(metrics.value("container_memory_max_usage_bytes", work) ==
        Approx(4096 * 4096).epsilon(0.1));
  CHECK(metrics.value("container_memory_working_set_bytes", work) < 2048 * 4096);
}

TEST_CASE_METHOD(Controllers,
                 "an OOM kill is seen once, also when the cgroup dies with the process") {
  const bool loses_the_race = GENERATE(false, true);
  CAPTURE(loses_the_race);
  set("work", "memory.max", "8388608");
  Daemon daemon({cgroups.only()});
  daemon.scrape();
  if (loses_the_race) ::kill(daemon.pid(), SIGSTOP);
  Workload victim(cgroups, "work");
  victim.grow_forever();
  REQUIRE(victim.wait_for_death() == SIGKILL);
  if (!loses_the_race) ::usleep(200'000);  // as a runtime takes a moment; there is no scrape
  cgroups.remove("work");
  ::kill(daemon.pid(), SIGCONT);

  const char* const family = "container_oom_events_total";
  REQUIRE(eventually([&] { return daemon.scrape().has(family, work); }));
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.value(family, work) == 1);
  CHECK(metrics.value(family, {{"id", cgroups.id()}}) == 0);
}

TEST_CASE_METHOD(Controllers, "throttling follows the quota, and waiting shows as pressure") {
  set("work", "cpu.max", "25000 100000");
  Daemon daemon({cgroups.only()});
  const Workload throttled(cgroups, "work");
  const Workload rival(cgroups, "work");
  throttled.pin_to(1);
  rival.pin_to(1);
  rival.spin_forever();
  throttled.spin(std::chrono::milliseconds(100));
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.value("container_spec_cpu_quota", work) == 25000);
  CHECK(metrics.value("container_spec_cpu_period", work) == 100000);
  const double used = metrics.value("container_cpu_usage_seconds_total", work);
  CHECK(used >= 0.15);  // its own, and about as much for the rival
  CHECK(metrics.value("container_cpu_cfs_throttled_periods_total", work) ==
        Approx(used / 0.025).margin(2));
  CHECK(metrics.value("container_cpu_cfs_throttled_seconds_total", work) ==
        Approx(3 * used).margin(0.15));
  CHECK(metrics.value("container_pressure_cpu_waiting_seconds_total", work) > 0.1);
  CHECK(metrics.value("container_pressure_memory_stalled_seconds_total", work) == 0);
}

}  // namespace cgmeter::test
