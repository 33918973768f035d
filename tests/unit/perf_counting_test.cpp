// The perf collector on a fake kernel, for what a real one can't be made to do here.
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {
namespace {

using FakeEvent = FakePerfKernel::Event;

struct TwoCpus : FakeMachine {
  TwoCpus() {
    add_pmu("cpu", 4);
    make("/a");
  }
};

}  // namespace

TEST_CASE_METHOD(TwoCpus,
                 "an event that has not run gives 0 and ratio 0, and is right once it runs") {
  start({"--perf.events=cycles"});
  kernel.share = [](const FakeEvent&) { return 0.0; };
  run("/a", 0, 5);
  Metrics metrics = scrape();
  CHECK(metrics.count("/a", "cycles") == 0);
  CHECK(metrics.ratio("/a", "cycles") == 0);
  CHECK(metrics.value("container_perf_events_enabled_seconds_total", {{"id", "/a"}}) == 0.005);
  CHECK(metrics.value("container_perf_events_running_seconds_total", {{"id", "/a"}}) == 0);

  kernel.share = [](const FakeEvent&) { return 1.0; };
  run("/a", 0, 5);
  metrics = scrape();
  CHECK(metrics.count("/a", "cycles") == 10'000);
  CHECK(metrics.ratio("/a", "cycles") == 1);
}

TEST_CASE_METHOD(TwoCpus, "each event is scaled by its own times") {
  start({"--perf.events=r1,r2"});
  kernel.share = [](const FakeEvent& event) { return event.attr.config == 1 ? 0.25 : 0.75; };
  run("/a", 0, 100);
  const Metrics metrics = scrape();
  CHECK(metrics.count("/a", "r1") == 100'000);
  CHECK(metrics.count("/a", "r2") == 100'000);
  CHECK(metrics.ratio("/a", "r1") == 0.25);
  CHECK(metrics.ratio("/a", "r2") == 0.75);
}

TEST_CASE_METHOD(TwoCpus, "the ratio is of the latest interval, summed over the CPUs") {
  start({"--perf.events=cycles"});
  run("/a", 0, 86'400'000);
  CHECK(scrape().ratio("/a", "cycles") == 1);
  kernel.share = [](const FakeEvent& event) { return event.cpu == 0 ? 0.1 : 0.0; };
  run("/a", 0, 999);
  run("/a", 1, 1);
  CHECK(scrape().ratio("/a", "cycles") == Approx(0.0999));
  CHECK(scrape().ratio("/a", "cycles") == Approx(0.0999));  // idle: it stays
}

TEST_CASE_METHOD(TwoCpus, "a failed read lowers nothing and loses nothing") {
  start({"--perf.events=cs"});
  run("/a", 1, 10);
  CHECK(scrape().count("/a", "cs") == 10'000);
  kernel.unreadable_cpus = {1};
  run("/a", 1, 10);
  const Metrics failed = scrape();
  CHECK(failed.count("/a", "cs") == 10'000);
  CHECK(failed.value("cgmeter_errors_total", {{"reason", "perf_read"}}) > 0);
  CHECK(failed.value("cgmeter_collector_success", {{"collector", "perf"}}) == 0);
  kernel.unreadable_cpus = {};
  CHECK(scrape().count("/a", "cs") == 20'000);
}

TEST_CASE_METHOD(TwoCpus, "an open that fails on one CPU costs only that CPU, and is tried again") {
  kernel.refuse = [](const FakeEvent& event, size_t) { return event.cpu == 1 ? EMFILE : 0; };
  start({"--perf.events={cycles,instructions}"});
  run("/a", 0, 10);
  const Metrics partial = scrape();
  CHECK(partial.count("/a", "cycles") == 10'000);
  CHECK(partial.value("cgmeter_errors_total", {{"reason", "perf_open"}}) > 0);
  kernel.refuse = {};
  scrape();
  run("/a", 1, 10);
  CHECK(scrape().count("/a", "instructions") == 20'000);
}

TEST_CASE_METHOD(TwoCpus, "a group that opens nowhere is absent, not zero") {
  kernel.refuse = [](const FakeEvent& event, size_t size) {
    return !event.cgroup.empty() && size == 2 ? ENOMEM : 0;
  };
  start({"--perf.events={cycles,instructions},cs"});
  const Metrics metrics = scrape();
  CHECK_FALSE(metrics.counts("/a", "cycles"));
  CHECK_FALSE(metrics.counts("/a", "instructions"));
  CHECK(metrics.counts("/a", "cs"));
}

TEST_CASE_METHOD(TwoCpus, "an event that is named several times is one series, counted once") {
  start({"--perf.events={cycles,instructions,cycles},{cycles,branches},cycles,cs,{cs,r1}"});
  run("/a", 0, 10);
  const Metrics metrics = scrape();
  for (const char* event : {"cycles", "instructions", "branches", "cs", "r1"}) {
    CHECK(metrics.count("/a", event) == 10'000);
  }
  CHECK_THROWS_WITH(start({"--perf.events=cpu/event=1,name=x/,cpu/event=2,name=x/"}),
                    has_text("two different events are both called 'x'"));
}

TEST_CASE_METHOD(TwoCpus, "every member of a group is opened with the cgroup") {
  start({"--cgroup.include=/a"});
  size_t members = 0;
  for (const auto& event : kernel.history()) {
    for (const auto& sibling : event->siblings) CHECK(sibling->cgroup == event->cgroup);
    if (!event->cgroup.empty()) ++members;
  }
  CHECK(members == 2 * 6);
}

TEST_CASE_METHOD(TwoCpus, "an event that a group that never runs shares is counted in the other") {
  kernel.share = [](const FakeEvent& event) { return event.attr.config == 3 ? 0.0 : 1.0; };
  start({"--perf.events={r3,r1},{r1,r2}"});
  const auto shortfalls = perf_status().plan.shortfalls;
  REQUIRE(shortfalls.size() == 1);
  CHECK(shortfalls[0].subject() == "{r3,r1}");
  run("/a", 0, 10);
  CHECK(scrape().count("/a", "r1") == 10'000);
}

TEST_CASE_METHOD(TwoCpus, "a reload keeps the totals, and a bad one the settings") {
  start({"--perf.events=cs,cycles,branches"});
  run("/a", 0, 10);
  reload({"--perf.events=faults,cs,cycles"});
  scrape();
  run("/a", 0, 10);
  reload({"--perf.events=instrucions"});
  run("/a", 0, 10);
  const Metrics metrics = scrape();
  CHECK(metrics.count("/a", "cs") == 30'000);
  CHECK(metrics.count("/a", "cycles") == 30'000);
  CHECK(metrics.count("/a", "faults") == 20'000);
  CHECK_FALSE(metrics.counts("/a", "branches"));
  CHECK(metrics.value("cgmeter_config_last_reload_successful") == 0);
}

TEST_CASE_METHOD(TwoCpus, "cgroups past the budget wait for room, and containers go first") {
  make("/b");
  make("/c");
  start({"--perf.events=cs,faults", "--perf.max-descriptors=12"});  // room for three
  Metrics metrics = scrape();
  CHECK(metrics.counts("/b", "cs"));
  CHECK_FALSE(metrics.counts("/c", "cs"));
  CHECK(metrics.value("cgmeter_cgroups_skipped", {{"reason", "descriptors"}}) == 1);

  const std::string container = container_id("", 'a');
  make(container);
  scrape();
  run(container, 0, 10);
  remove(container);  // it has no name, so it shows only now
  remove("/a");
  metrics = scrape();
  CHECK(metrics.count(container, "cs") == 10'000);
  CHECK(metrics.counts("/b", "cs"));
  CHECK(metrics.counts("/c", "cs"));
  CHECK(metrics.value("cgmeter_cgroups_skipped", {{"reason", "descriptors"}}) == 0);
  CHECK(metrics.value("cgmeter_perf_descriptors") == 12);
}

TEST_CASE_METHOD(TwoCpus, "a fault that arises once fails no reader, whichever comes first") {
  start({"--perf.events=cs", "--perf.max-descriptors=4"});  // room for the root and /a
  make("/b");
  for (const Metrics& metrics : {scrape_at_once(), scrape_at_once()}) {
    CHECK(metrics.value("cgmeter_errors_total", {{"reason", "perf_budget"}}) == 1);
    CHECK(metrics.value("cgmeter_collector_success", {{"collector", "perf"}}) == 1);
  }
}

TEST_CASE_METHOD(TwoCpus, "a flood takes descriptors only from its own subtree") {
  const bool as_containers = GENERATE(false, true);
  const auto id = [&](const std::string& parent, char digit) {
    return as_containers ? container_id(parent, digit) : parent + "/" + digit;
  };
  make(id("/older", '0'));
  for (const char digit : std::string("0123456789abcdef")) make(id("/tenant", digit));
  start({"--perf.events=cs", "--perf.max-descriptors=16", "--cgroup.include=/.*/.*"});
  CHECK(scrape().value("cgmeter_cgroups_skipped", {{"reason", "descriptors"}}) == 9);

  const std::vector neighbours{id("/older", '0'), id("/older", '1'), id("/newer", '0')};
  for (const std::string& neighbour : neighbours) make(neighbour);
  for (const char digit : std::string("0123")) make(id("/tenant/more", digit));
  CHECK(scrape().value("cgmeter_perf_descriptors") == 16);
  for (const std::string& neighbour : neighbours) {
    run(neighbour, 0, 10);
    remove(neighbour);  // a container without a name shows only now
    CHECK(scrape().count(neighbour, "cs") == 10'000);
  }
  CHECK(scrape().value("cgmeter_perf_descriptors") == 16);  // the tenant has the room again
}

TEST_CASE_METHOD(TwoCpus, "a scrape doesn't wait for slow opens, and each is done once") {
  start({"--perf.events=cs"});
  const size_t before = kernel.history().size();
  kernel.refuse = [](const FakeEvent&, size_t) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return 0;
  };
  for (int i = 0; i < 200; ++i) make("/burst" + std::to_string(i));
  CHECK(scrape_at_once().select("container_perf_events_total").size() < 20);
  kernel.refuse = {};
  CHECK(scrape().select("container_perf_events_total").size() == 202);
  scrape();
  CHECK(kernel.history().size() - before == 200 * 2);
}

TEST_CASE_METHOD(TwoCpus,
                 "hardware events are on the root and on containers, and the rest are sums") {
  const std::string pod = "/kubepods/burstable/pod1";
  const std::string app = container_id(pod, 'a');
  const std::string sidecar = container_id(pod, 'b');
  make(app + "/child");
  make(sidecar);
  make("/service/worker");
  root.write("sys/fs/cgroup/service/cgroup.procs", "7\n");
  start({"--perf.events=cycles,cs"});
  std::set<std::string> with_hardware;
  for (const auto& event : kernel.history()) {
    if (event->attr.type != PERF_TYPE_HARDWARE || event->cgroup.empty()) continue;
    with_hardware.insert(event->cgroup.substr((root / "sys/fs/cgroup").size()));
  }
  CHECK(with_hardware == std::set<std::string>{"", "/a", "/service", app, sidecar});

  run(app + "/child", 0, 10);
  run(sidecar, 1, 5);
  remove(sidecar);
  const Metrics metrics = scrape();
  CHECK(metrics.count(app, "cycles") == 10'000);
  for (const char* sum : {"/", "/kubepods", "/kubepods/burstable/pod1"}) {
    CHECK(metrics.count(sum, "cycles") == 15'000);
    CHECK(metrics.ratio(sum, "cycles") == 1);
  }
  CHECK_FALSE(metrics.counts(app + "/child", "cycles"));
  CHECK(metrics.count(app + "/child", "cs") == 10'000);
}

TEST_CASE_METHOD(TwoCpus, "a container can't hide its tasks behind a container inside it") {
  const std::string outer = container_id("", 'a');
  make(container_id(outer, 'b'));
  root.write("sys/fs/cgroup" + outer + "/cgroup.procs", "7\n");
  start({"--perf.events=cycles"});
  run(outer, 0, 10);
  run(container_id(outer, 'b'), 0, 5);
  CHECK(scrape().count(outer, "cycles") == 15'000);
}

TEST_CASE_METHOD(TwoCpus, "a cgroup that hands its hardware events down keeps its total") {
  start({"--perf.events=cycles"});
  run("/a", 0, 10);
  make("/a/b");
  scrape();
  run("/a/b", 0, 5);
  Metrics metrics = scrape();
  CHECK(metrics.count("/a", "cycles") == 15'000);
  CHECK(metrics.count("/a/b", "cycles") == 5'000);
  remove("/a/b");
  scrape();
  run("/a", 0, 1);
  CHECK(scrape().count("/a", "cycles") == 16'000);
}

}  // namespace cgmeter::test
