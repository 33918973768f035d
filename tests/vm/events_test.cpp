// Names, limits and permissions on a real PMU driver.
#include <linux/capability.h>

#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"
#include "tests/vm/cpus.h"
#include "tests/vm/pinned.h"

namespace cgmeter::test {

TEST_CASE("generic, vendor, sysfs and raw names all count, and :u and :k add up") {
  const OnlyCpu0 alone;
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  const std::vector<std::string> names{"cycles", "CPU_CYCLES", "arm_ac57::CPU_CYCLES",
                                       "cpu/cpu_cycles/", "r11"};
  Daemon daemon({cgroups.only(), "--perf.events=cycles:u,cycles:k," + join(names, ",")});
  const Workload work(cgroups, "work");
  work.spin(std::chrono::milliseconds(200));
  work.touch(2000);
  const Metrics metrics = daemon.scrape();
  const double cycles = metrics.count(id, "cycles");
  CHECK(cycles > 200e6);
  for (const std::string& name : names)
    CHECK(metrics.count(id, name) == Approx(cycles).epsilon(0.01));
  CHECK(metrics.count(id, "cycles:u") == Approx(200e6).epsilon(0.05));
  CHECK(metrics.count(id, "cycles:u") + metrics.count(id, "cycles:k") ==
        Approx(cycles).epsilon(0.01));
}

TEST_CASE("cycles and instructions both count in each of 100 busy cgroups") {
  const RealCgroups cgroups;
  for (int i = 0; i < 100; ++i) cgroups.make(std::to_string(i));
  Daemon daemon(
      {cgroups.only(), "-enable_metrics=perf_event", "--perf.events={cycles,instructions}"});
  const Workload work(cgroups, "0");
  for (int i = 0; i < 100; ++i) {
    cgroups.move(work.pid(), std::to_string(i));
    work.spin(std::chrono::milliseconds(2));
  }
  const std::vector<Series> counts = daemon.scrape().select("container_perf_events_total");
  CHECK(counts.size() == 2 * 101);
  for (const Series& series : counts) CHECK(series.value > 0);
}

TEST_CASE("cgmeter events lists what opens, and no more") {
  Process events(cgmeter_command({"events"}));
  CHECK(events.wait() == 0);
  CHECK_THAT(events.output(), has_text("\ncycles ") && has_text("\ninstructions ") &&
                                  has_text("/cpu_cycles/ ") && has_text("\nINST_RETIRED ") &&
                                  has_text("\nipc "));
  CHECK_THAT(events.output(), !has_text("\ncache-misses ") && !has_text("\nflops "));
}

TEST_CASE("a group that is too large for the PMU is warned of by name") {
  Daemon daemon(
      {"--cgroup.include=/", "--perf.events=cycles,{" + cycle_events(kGuestCounters + 1) + "}"});
  CHECK_THAT(daemon.log(), has_text("{c0,c1,c2,c3,c4,c5,c6,c7}: the group needs more counters"));
  CHECK(daemon.scrape().counts("/", "cycles"));
  CHECK_FALSE(daemon.scrape().counts("/", "c0"));
}

TEST_CASE("with one counter taken, a full group is warned of by name, and the built-in one fits") {
  const Pinned watchdog(1);
  Daemon daemon({"--cgroup.include=/", "--perf.groups=ipc",
                 "--perf.events={" + cycle_events(kGuestCounters) + "}"});
  CHECK_THAT(daemon.log(),
             has_text("{c0,c1,c2,c3,c4,c5,c6}: never got counters") && has_text("nmi_watchdog"));
  CHECK(occurrences(daemon.log(), "warning") == 1);
  CHECK(eventually([&] { return daemon.scrape().count("/", "instructions") > 0; }));
  CHECK(daemon.scrape().count("/", "c0") == 0);
}

TEST_CASE("perf_event_paranoid 3 demands CAP_SYS_ADMIN, and the log names the remedy") {
  FOR_EACH_BACKEND();
  const std::string paranoid = "/proc/sys/kernel/perf_event_paranoid";
  REQUIRE(read_number(paranoid) == 3U);  // Debian's default
  const auto least = [] { limit_capabilities({CAP_PERFMON, CAP_BPF}); };
  const auto counts = [&](const std::function<void()>& limit) {
    Daemon daemon({backend_flag, "--cgroup.include=/"}, limit);
    return daemon.scrape().count("/", "cycles") > 0;
  };
  {
    Daemon refused({backend_flag, "--cgroup.include=/"}, least);
    CHECK_FALSE(refused.scrape().has("container_perf_events_total"));
    CHECK(occurrences(refused.log(), "sys-admin overlay or the Helm value sysAdmin=true") == 1);
  }
  CHECK(counts([] { limit_capabilities({CAP_SYS_ADMIN}); }));
  write_existing_file(paranoid, "2");
  CHECK(counts(least));
  write_existing_file(paranoid, "3");
}

}  // namespace cgmeter::test
