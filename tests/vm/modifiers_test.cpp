// Pinned, exclusive and weak groups on a real PMU driver, and tracepoints' exact counts.
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"
#include "tests/vm/pinned.h"

namespace cgmeter::test {

using namespace std::chrono_literals;

TEST_CASE("a pinned event is measured all the time while others are multiplexed", "[names]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, cgroups.only(), "--perf.events=" + cycle_events(12) + ",cycles:D"});
  const Workload work(cgroups, "work");
  work.spin(300ms);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.ratio(id, "cycles:D") == 1);
  CHECK(metrics.ratio(id, "c0") < 0.7);
  CHECK(metrics.count(id, "cycles:D") == Approx(metrics.count(id, "c0")).epsilon(0.02));
}

TEST_CASE("a pinned event without a counter is not measured, and recovers", "[names]") {
  constexpr const char* kEnabled = "container_perf_events_enabled_seconds_total";
  const RealCgroups cgroups;
  Daemon daemon({"--perf.backend=cgroup", "--perf.window=0", cgroups.only(),
                 "--perf.events={cycles,instructions}:D"});
  std::optional<Pinned> others(kGuestCounters);  // of two pinned events, the older gets the counter
  const std::string id = cgroups.make("work");
  const Workload work(cgroups, "work");
  daemon.scrape();
  for (int round = 0; round < 2; ++round) {
    const double enabled = daemon.scrape().value(kEnabled, {{"id", id}, {"event", "cycles"}});
    work.spin(200ms);
    const Metrics starved = daemon.scrape();
    CHECK(starved.value(kEnabled, {{"id", id}, {"event", "cycles"}}) - enabled ==
          Approx(0.2).epsilon(0.05));
    CHECK(starved.ratio(id, "cycles") == 0);
    CHECK(starved.count(id, "cycles") == 0);
  }
  others.reset();
  daemon.scrape();
  work.spin(200ms);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.ratio(id, "cycles") == 1);
  CHECK(metrics.count(id, "cycles") == Approx(200e6).epsilon(0.05));
  CHECK_FALSE(metrics.has("cgmeter_errors_total"));
}

TEST_CASE("a pinned event that finds no counter at the start shows so with BPF", "[names]") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  std::optional<Pinned> others(kGuestCounters);
  Daemon daemon(
      {"--perf.backend=bpf", "--perf.window=0", cgroups.only(), "--perf.events=cycles:D"});
  const Workload work(cgroups, "work");
  work.spin(200ms);
  CHECK(daemon.scrape().ratio(id, "cycles:D") == 0);
  others.reset();
  CHECK(eventually([&] {
    work.spin(50ms);
    return daemon.scrape().ratio(id, "cycles:D") == 1;
  }));
}

TEST_CASE("a pinned group that fits only once is measured for / and not below it", "[names]") {
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({"--perf.backend=cgroup", "--cgroup.include=/|" + id,
                 "--perf.events={" + cycle_events(4) + "}:D"});
  const Workload work(cgroups, "work");
  work.spin(200ms);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.ratio("/", "c0") == 1);
  CHECK(metrics.ratio(id, "c0") == 0);
  CHECK(metrics.count(id, "c0") == 0);
  CHECK_FALSE(metrics.has("cgmeter_errors_total"));
}

TEST_CASE("an exclusive event takes turns with the others, and is scaled", "[names]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, "--cgroup.include=/|" + id, "--perf.events=cycles:e,r11,cs:e"});
  const Workload work(cgroups, "work");
  work.spin(500ms);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.ratio(id, "cycles:e") < 0.6);
  CHECK(metrics.count(id, "cycles:e") == Approx(500e6).epsilon(0.05));
  CHECK(metrics.count(id, "r11") == Approx(500e6).epsilon(0.05));
  CHECK(metrics.count(id, "cs:e") > 0);
}

TEST_CASE("a weak group that doesn't fit is counted singly", "[names]") {
  const int size = kGuestCounters + GENERATE(0, 1);  // the first opens, but never runs
  const Pinned watchdog(1);
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({cgroups.only(), "--perf.events={" + cycle_events(size) + "}:W"});
  const Workload work(cgroups, "work");
  work.spin(300ms);
  const Metrics metrics = daemon.scrape();
  CHECK_THAT(daemon.log(), !has_text("not counting"));
  for (int i = 0; i < size; ++i) {
    CHECK(metrics.count(id, cycle_name(i)) == Approx(300e6).epsilon(0.05));
  }
}

TEST_CASE("both backends count each system call's tracepoints exactly once", "[names]") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, cgroups.only(), "--perf.events=cs,syscalls:sys_*_munmap"});
  const Workload work(cgroups, "work");
  work.touch(1);
  const double before = daemon.scrape().count(id, "syscalls:sys_enter_munmap");
  for (int i = 0; i < 250; ++i) work.touch(1);  // each maps its pages, and unmaps them
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.count(id, "syscalls:sys_enter_munmap") - before == 250);
  CHECK(metrics.count(id, "syscalls:sys_exit_munmap") - before == 250);
}

}  // namespace cgmeter::test
