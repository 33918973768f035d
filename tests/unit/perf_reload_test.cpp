// A reload loses no count of an event that stays.
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {

TEST_CASE("an event that stays is counted at every moment of a reload") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {"faults", "faults,cs"},
      {"faults", "cs,faults"},
      {"cs,faults,migrations", "faults,migrations"},  // its leader goes
      {"faults,cs", "faults"},
      {"faults", "{cycles,faults}"},
      {"{cycles,faults}", "faults"},
      {"{cycles,faults}", "{cycles,faults,branches}"},
      {"{cycles,branches,faults}", "{cycles,faults}"},
      {"{cycles,faults}", "{branches,faults},cycles"},
  }));
  CAPTURE(before, after);
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.start({"--perf.events=" + before});
  double milliseconds = 0;
  const auto work = [&] {
    machine.run("/a", 1, 1);
    ++milliseconds;
  };
  work();
  machine.kernel.refuse = [&](const FakePerfKernel::Event&, size_t) {
    work();
    return 0;
  };
  machine.reload({"--perf.events=" + after});
  work();
  machine.settle();
  work();
  const Metrics metrics = machine.scrape();
  CHECK(metrics.count("/a", "faults") == 1000 * milliseconds);

  const auto is_for_a_cgroup = [](const auto& event) { return !event->cgroup.empty(); };
  const int events = 1 + static_cast<int>(std::ranges::count(after, ','));
  CHECK(std::ranges::count_if(machine.kernel.open_events(), is_for_a_cgroup) == 2 * 2 * events);
  CHECK(metrics.value("cgmeter_perf_descriptors") == 2 * 2 * events);
}

TEST_CASE("a handover between hardware groups that is held up counts nothing twice") {
  FakeMachine machine(1, 1, 1);
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.start({"--perf.events={r1,r2}", "--cgroup.include=/a"});
  machine.reload({"--perf.events={r3,r2}", "--cgroup.include=/a"});
  int delays = 2;
  machine.kernel.on_read = [&](const FakePerfKernel::Event& leader) {
    if (leader.attr.config == 1 && delays-- > 0) machine.run("/a", 0, 4);
  };
  machine.settle();
  REQUIRE(delays < 0);
  CHECK(machine.scrape().count("/a", "r2") == 8000);
}

TEST_CASE("a reload that only changes the aggregation reopens nothing") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.start({"--perf.events=cs,{cycles,branches}"});
  const auto open = machine.kernel.open_events();
  machine.run("/a", 1, 5);
  machine.reload({"--perf.events=cs,{cycles,branches}", "--perf.aggregate=cpu"});
  machine.run("/a", 1, 2);
  const Metrics metrics = machine.scrape();
  CHECK(machine.kernel.open_events() == open);
  for (const char* event : {"cs", "branches"}) {
    CHECK(metrics.value("container_perf_events_total",
                        {{"id", "/a"}, {"event", event}, {"cpu", "1"}}) == 2000);
  }
}

TEST_CASE("a new cgroup doesn't wait for the reopening that a reload has queued") {
  FakeMachine machine;
  for (int i = 0; i < 20; ++i) machine.make("/old" + std::to_string(i));
  machine.start({"--perf.events=cs"});
  machine.reload({"--perf.events=cs,faults"});
  const size_t opened = machine.kernel.history().size();
  machine.make("/new");
  machine.settle();
  CHECK(machine.kernel.history().at(opened)->cgroup.ends_with("/new"));
}

}  // namespace cgmeter::test
