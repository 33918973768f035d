// The statistics collectors on a pure cgroup v2 host.
#include <csignal>

#include "base/files.h"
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
  /// The number after the first `key` in a file of "work".
  double kernel_figure(const std::string& file, const std::string& key) const {
    const std::string text =
        read_file(cgroups.path("work", Controller::unified) + "/" + file).or_throw();
    return std::stod(text.substr(text.find(key)).substr(key.size()));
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
  if (path_exists(cgroups.path("work", Controller::unified) +
                  "/memory.peak")) {  // since Linux 5.19
    CHECK(metrics.value("container_memory_max_usage_bytes", work) ==
          Approx(4096 * 4096).epsilon(0.1));
  } else {
    CHECK_FALSE(metrics.has("container_memory_max_usage_bytes", work));
  }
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

TEST_CASE_METHOD(Controllers, "throttling and pressure are the kernel's") {
  set("work", "cpu.max", "25000 100000");
  Daemon daemon({cgroups.only()});
  const Workload throttled(cgroups, "work");
  throttled.pin_to(1);
  {
    const Workload rival(cgroups, "work");
    rival.pin_to(1);
    rival.spin_forever();
    throttled.spin(std::chrono::milliseconds(100));
  }
  ::usleep(300'000);  // the last period ends, and then the figures stand still
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.value("container_spec_cpu_quota", work) == 25000);
  CHECK(metrics.value("container_spec_cpu_period", work) == 100000);
  const auto check_figure = [&](const char* family, double kernels, double least) {
    CAPTURE(family);
    CHECK(kernels >= least);
    CHECK(metrics.value(family, work) == Approx(kernels).epsilon(1e-9));
  };
  // The two want some 200 ms, which is eight periods' quota, and wait for 75 ms in each.
  check_figure("container_cpu_usage_seconds_total", kernel_figure("cpu.stat", "usage_usec") / 1e6,
               0.15);
  check_figure("container_cpu_cfs_throttled_periods_total",
               kernel_figure("cpu.stat", "nr_throttled"), 4);
  check_figure("container_cpu_cfs_throttled_seconds_total",
               kernel_figure("cpu.stat", "throttled_usec") / 1e6, 0.3);
  check_figure("container_pressure_cpu_waiting_seconds_total",
               kernel_figure("cpu.pressure", "total=") / 1e6, 0.1);
  CHECK(metrics.value("container_pressure_memory_stalled_seconds_total", work) == 0);
}

}  // namespace cgmeter::test
