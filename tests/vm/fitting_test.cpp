// Groups and events that open on a real PMU driver, and yet don't count.
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"
#include "tests/vm/pinned.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

/// Seven events, which fit only while nothing is pinned, and one more beside them.
Command large_and_small_group(const std::string& backend_flag, const RealCgroups& cgroups) {
  return {backend_flag, "-enable_metrics=perf_event", cgroups.only(), "--perf.window=0",
          "--perf.events={" + cycle_events(kGuestCounters) + "},cycles"};
}

/// Spins, and checks the event's increase against the work.
Metrics check_counts_a_spin(Daemon& daemon, const Workload& work, const std::string& id,
                            const std::string& event) {
  const Metrics before = daemon.scrape();
  const double seconds = work.spin(300ms).cpu_seconds;
  Metrics after = daemon.scrape();
  CAPTURE(event);
  CHECK(after.count(id, event) - before.count(id, event) == Approx(1e9 * seconds).epsilon(0.05));
  return after;
}

void check_recovers(Daemon& daemon, const Workload& work, const std::string& id) {
  REQUIRE(eventually([&] {
    work.spin(20ms);
    return daemon.scrape().ratio(id, "c0") > 0;
  }));
  check_counts_a_spin(daemon, work, id, "c0");
}

}  // namespace

TEST_CASE("a group that never fits costs the others nothing, and is measured once it fits") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  std::optional<Pinned> watchdog(std::in_place, 1);
  Daemon daemon(large_and_small_group(backend_flag, cgroups));
  CHECK_THAT(daemon.log(), has_text("never got counters in a trial run"));
  const Workload work(cgroups, "work");
  work.pin_to(1);
  const Metrics metrics = check_counts_a_spin(daemon, work, id, "cycles");
  CHECK(metrics.ratio(id, "cycles") == 1);
  CHECK(metrics.count(id, "c0") == 0);
  CHECK(metrics.ratio(id, "c0") == 0);
  CHECK(metrics.value("container_perf_events_enabled_seconds_total",
                      {{"id", id}, {"event", "c0"}}) >= 0.3);

  watchdog.reset();
  check_recovers(daemon, work, id);
}

TEST_CASE("a group that stops fitting blocks the others only until the next scrape") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon(large_and_small_group(backend_flag, cgroups));
  const Workload work(cgroups, "work");
  work.pin_to(1);
  std::optional<Pinned> watchdog(std::in_place, 1);
  for (int scrape = 0; scrape < 2;
       ++scrape) {  // the first interval has the small group's last turn
    work.spin(300ms);
    daemon.scrape();
  }
  CHECK(check_counts_a_spin(daemon, work, id, "cycles").ratio(id, "c0") == 0);

  watchdog.reset();
  check_recovers(daemon, work, id);
}

TEST_CASE("an event that runs and never counts, as when it is filtered, shows as not measured") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  Daemon daemon({backend_flag, cgroups.only(), "--perf.events={cycles,r03}"});  // not emulated
  Workload(cgroups, "work").spin(100ms);
  const Metrics metrics = daemon.scrape();
  CHECK(metrics.ratio(id, "cycles") == 1);
  CHECK(metrics.ratio(id, "r03") == 0);
  CHECK_THAT(daemon.get("/page/status.json").body, has_text("r03: nothing counted so far"));
}

TEST_CASE("a reload that regroups hardware events keeps their counts") {
  FOR_EACH_BACKEND();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  const TempDir files;
  const auto configure = [&](const std::string& events) {
    return files.write("c.json", R"({"perf.events": ")" + events + R"("})");
  };
  Pinned reference(cgroups.path("work", Controller::perf_event));
  const int daemon_cpu = GENERATE(0, 1);
  CAPTURE(daemon_cpu);
  Daemon daemon({backend_flag, "-enable_metrics=perf_event", cgroups.only(), "--config.file",
                 configure("{cycles,r11}")},
                [&] { pin_process(0, daemon_cpu); });
  {
    const Workload work(cgroups, "work");
    work.pin_to(1);
    work.spin_forever();
    for (const char* events : {"{cycles,r11,instructions}", "{instructions,r11},cs", "r11"}) {
      configure(events);
      daemon.reload();
      daemon.scrape();
    }
  }
  const double truth = reference.take_cycles_of(1ms);
  const double count = daemon.scrape().count(id, "r11");
  CHECK(count > 0.995 * truth);
  // In a handover the cgroup backend counts twice for as long as one read takes. The emulator's
  // CPUs take turns, so a read from the other CPU lasts a whole turn, which has no bound.
  if (backend == "bpf" || daemon_cpu == 1) CHECK(count < 1.005 * truth);
}

TEST_CASE("auto opens hardware events for each cgroup where they fit, and software events never") {
  NEEDS_BPF();
  const auto [budget, backend, descriptors] = GENERATE(table<std::string, std::string, double>({
      {"2000", "bpf+cgroup", 2 * 4 + 2 * 2},
      {"1999", "bpf", 2 * 6},
  }));
  const RealCgroups cgroups;
  const std::string id = cgroups.make("pod/work");
  Daemon daemon({cgroups.only(), "--perf.max-descriptors=" + budget});
  const Workload work(cgroups, "pod/work");
  const double faults = work.touch(1000).page_faults;
  const Metrics metrics = check_counts_a_spin(daemon, work, id, "cycles");
  CHECK(metrics.has("cgmeter_perf_backend_info", {{"backend", backend}}));
  CHECK(metrics.value("cgmeter_perf_descriptors") == descriptors);
  CHECK(metrics.count(cgroups.id("pod"), "page-faults") == Approx(faults).epsilon(0.01));
  CHECK(metrics.count(cgroups.id("pod"), "cycles") == metrics.count(id, "cycles"));
}

}  // namespace cgmeter::test
