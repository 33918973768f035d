// Events that open and yet don't count: groups that don't fit, filtered events, stopped clocks.
#include "collectors/perf/totals/scaling.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"
#include "tests/support/process.h"

namespace cgmeter::test {
namespace {

/// A PMU on which any group that is led by r3 can be too large for the free counters.
struct CrowdedPmu : FakeMachine {
  CrowdedPmu() {
    add_pmu("cpu", 4);
    make("/a");
    kernel.share = [this](const FakePerfKernel::Event& event) {
      const bool blocked = large_groups_open(event.cgroup, event.cpu) > 0;
      return crowded && (event.attr.config == 3 || blocked) ? 0.0 : 1.0;
    };
  }

  /// For that cgroup, and none for a trial.
  size_t large_groups_open(const std::string& directory, int cpu) const {
    const auto is_large = [&](const auto& event) {
      return !directory.empty() && event->cgroup == directory && event->cpu == cpu &&
             event->attr.type != PERF_TYPE_SOFTWARE && event->attr.config == 3;
    };
    return static_cast<size_t>(std::ranges::count_if(kernel.open_events(), is_large));
  }

  void free_the_counters() {
    crowded = false;
    REQUIRE(eventually([&] {
      settle();
      return large_groups_open(root / "sys/fs/cgroup/a", 0) == 1;
    }));
  }

  bool crowded = true;
};

double seconds_of(const Metrics& metrics, const std::string& which, const std::string& event) {
  return metrics.value("container_perf_events_" + which + "_seconds_total",
                       {{"id", "/a"}, {"event", event}});
}

void leave_at_zero(FakeMachine& machine, uint64_t config) {
  for (const auto& event : machine.kernel.history()) {
    if (event->attr.type != PERF_TYPE_SOFTWARE && event->attr.config == config)
      event->count.value = 0;
  }
}

}  // namespace

TEST_CASE_METHOD(CrowdedPmu, "a group that failed its trial is not open until it passes one") {
  start({"--perf.events={r3,r4},r1"});
  run("/a", 0, 500);
  Metrics metrics = scrape();
  CHECK(metrics.count("/a", "r1") == 500'000);
  CHECK(metrics.ratio("/a", "r1") == 1);
  CHECK(metrics.count("/a", "r4") == 0);
  CHECK(metrics.ratio("/a", "r4") == 0);
  CHECK(seconds_of(metrics, "enabled", "r4") == 0.5);
  CHECK(seconds_of(metrics, "running", "r4") == 0);
  CHECK(perf_status().plan.shortfalls.size() == 1);

  free_the_counters();
  run("/a", 0, 10);
  metrics = scrape();
  CHECK(metrics.count("/a", "r1") == 510'000);
  CHECK(metrics.count("/a", "r4") == 10'000);
  CHECK(metrics.ratio("/a", "r4") == 1);
  CHECK(perf_status().plan.shortfalls.empty());
}

TEST_CASE_METHOD(CrowdedPmu,
                 "a group that stops fitting later is closed where it blocks the others") {
  crowded = false;
  start({"--perf.events=" + GENERATE(as<std::string>(), "{r3,r4},r1", "{r3,r4}", "{r3,r4,r5},r1")});
  reload({"--perf.events={r3,r4},r1"});
  settle();
  crowded = true;
  run("/a", 0, 500);
  CHECK(scrape().ratio("/a", "r1") == 0);
  settle();
  CHECK(large_groups_open(root / "sys/fs/cgroup/a", 1) == 1);
  run("/a", 0, 500);
  const Metrics unblocked = scrape();
  CHECK(unblocked.count("/a", "r1") == 500'000);
  CHECK(unblocked.ratio("/a", "r1") == 1);
  CHECK(unblocked.ratio("/a", "r3") == 0);
  CHECK(seconds_of(unblocked, "enabled", "r3") == 1);

  free_the_counters();
  run("/a", 0, 10);
  CHECK(scrape().count("/a", "r3") == 10'000);
}

TEST_CASE("an event that has never counted is not measured, unless there is no hypervisor") {
  const auto [cpuinfo, believed] = GENERATE(table<std::string, bool>({
      {"flags\t: fpu hypervisor avx\n", false},
      {"Features\t: fp asimd\n", false},
      {"flags\t: fpu avx\n", true},
  }));
  CAPTURE(cpuinfo);
  FakeMachine machine;
  machine.root.write("proc/cpuinfo", cpuinfo);
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.make("/b");
  machine.start({"--perf.groups=branch", "--perf.events=cycles"});
  const Labels formula{{"id", "/a"}, {"metric", "branch_miss_ratio"}};
  machine.run("/a", 0, 10);
  leave_at_zero(machine, PERF_COUNT_HW_BRANCH_MISSES);
  Metrics metrics = machine.scrape();
  CHECK(metrics.ratio("/a", "cycles") == 1);
  CHECK(metrics.ratio("/a", "branch-misses") == (believed ? 1 : 0));
  CHECK(seconds_of(metrics, "running", "branch-misses") == (believed ? 0.01 : 0));
  CHECK(metrics.has("container_perf_group_metric", formula) == believed);
  CHECK(machine.perf_status().silent_events.size() == (believed ? 0 : 1));

  machine.run("/a", 0, 10);
  leave_at_zero(machine, PERF_COUNT_HW_BRANCH_MISSES);
  machine.run("/b", 0, 10);  // so it can count, and the 0 is real
  metrics = machine.scrape();
  CHECK(metrics.ratio("/a", "branch-misses") == 1);
  CHECK(metrics.value("container_perf_group_metric", formula) == 0);
}

TEST_CASE("an addend that stays 0 doesn't take its formula away") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.root.write("groups/mine.json", R"({"variants": [{"events": "r1,r2,r3", "metrics": [
      {"name": "operations", "formula": "(r1 + 8 * r2) / r1"},
      {"name": "hits", "formula": "1 - r3 / r1"}]}]})");
  machine.start(
      {"--perf.groups=mine", "--perf.groups-dir=" + machine.root / "groups", "--perf.events=cs"});
  machine.run("/a", 0, 10);
  leave_at_zero(machine, 2);
  leave_at_zero(machine, 3);
  const Metrics metrics = machine.scrape();
  CHECK(metrics.value("container_perf_group_metric", {{"id", "/a"}, {"metric", "operations"}}) ==
        1);
  CHECK_FALSE(metrics.has("container_perf_group_metric", {{"metric", "hits"}}));
}

TEST_CASE("a value that advanced while both times stood still is exact") {
  Scaler scaler;
  CHECK(scaler.scale({1'002'140'635, 0, 0}).value == 1'002'140'635);
  CHECK(scaler.scale({0, 1000, 0}).value == 0);

  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.start({"--perf.events=cpu-clock,cycles"});
  for (const auto& event : machine.kernel.history()) {
    if (event->cgroup.ends_with("/a") && event->cpu == 1) event->count.value = 1'002'140'635;
  }
  const Metrics metrics = machine.scrape();
  for (const char* event : {"cpu-clock", "cycles"}) {
    CHECK(metrics.count("/a", event) == 1'002'140'635);
    CHECK(metrics.ratio("/a", event) == 1);
  }
}

}  // namespace cgmeter::test
