// CPUs that are isolated, or left out.
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {
namespace {

struct IsolatedCpu : FakeMachine {
  IsolatedCpu() : FakeMachine(1, 1, 4) {
    add_pmu("cpu", 4);
    root.write("sys/devices/system/cpu/nohz_full", "0\n");
    root.write("sys/devices/system/cpu/isolated", "3\n");
    make("/old");
  }

  /// Of the events that are open for a cgroup, or with "" for whole CPUs.
  std::set<int> cpus_of(const std::string& id) const {
    std::set<int> cpus;
    for (const auto& event : kernel.open_events()) {
      if (event->cgroup == (id.empty() ? "" : root / ("sys/fs/cgroup" + id)))
        cpus.insert(event->cpu);
    }
    return cpus;
  }
};

}  // namespace

TEST_CASE_METHOD(IsolatedCpu, "events on isolated CPUs are opened and closed only at scrapes") {
  start({"--perf.events=cs,cycles",
         R"(--perf.extra=[{"match": {"id": "/old|/new"}, "events": "faults"}])"});
  CHECK(kernel.history().front()->cpu == 1);  // a trial
  CHECK(cpus_of("/old") == std::set{0, 1, 2, 3});
  run("/old", 3, 10);
  remove("/old");
  make("/new");
  settle();
  CHECK(cpus_of("/old") == std::set{0, 3});
  CHECK(cpus_of("/new") == std::set{1, 2});

  CHECK(scrape().count("/old", "cycles") == 10'000);
  settle();
  CHECK(cpus_of("/old").empty());
  run("/new", 3, 10);
  const Metrics metrics = scrape();
  for (const char* event : {"cs", "cycles", "faults"})
    CHECK(metrics.count("/new", event) == 10'000);
}

TEST_CASE_METHOD(IsolatedCpu,
                 "a cgroup that can only run on isolated CPUs is counted from its start") {
  root.write("sys/fs/cgroup/cgroup.controllers", "cpu cpuset\n");
  start({"--perf.events=cs,cycles"});
  make("/pinned");
  settle();
  root.write("sys/fs/cgroup/pinned/cpuset.cpus.effective", "3\n");
  root.write("sys/fs/cgroup/pinned/cgroup.procs", "7\n");
  settle();
  run("/pinned", 3, 10);
  CHECK(scrape().count("/pinned", "cycles") == 10'000);
}

TEST_CASE_METHOD(IsolatedCpu, "an empty cpuset is not one of isolated CPUs") {
  root.write("sys/fs/cgroup/cgroup.controllers", "cpu cpuset\n");
  start({"--perf.events=cs"});
  root.write("sys/fs/cgroup/new/cpuset.cpus.effective", "\n");
  settle();
  CHECK(cpus_of("/new") == std::set{1, 2});
}

TEST_CASE_METHOD(IsolatedCpu, "events that wait to be closed have a limit") {
  for (int i = 0; i < 18; ++i) make("/old/" + std::to_string(i));
  start({"--perf.events=cs", "--perf.max-descriptors=80"});
  remove("/old");
  settle();
  CHECK(kernel.open_events().size() == 2 * 4 + 4 + 80 / 8);  // with the sentinels and the root's
}

TEST_CASE_METHOD(IsolatedCpu, "a CPU that is isolated by the time of a reload is left alone too") {
  start({"--perf.events=cs"});
  root.write("sys/fs/cgroup/cpuset.cpus.isolated", "2\n");
  reload({"--perf.events=cs"});
  remove("/old");
  settle();
  CHECK(cpus_of("/old") == std::set{0, 2, 3});
}

TEST_CASE_METHOD(IsolatedCpu,
                 "nothing is opened on the CPUs that --perf.cpus leaves out, and it reloads") {
  add_pmu("uncore_imc_0", 20, "cpumask", "0");
  start({"--perf.events=cs,cycles", "--perf.cpus=housekeeping", "--perf.aggregate=cpu"});
  for (const auto& event : kernel.history()) CHECK((event->cpu == 1 || event->cpu == 2));
  run("/old", 2, 10);

  reload({"--perf.events=cs,cycles,uncore_imc/event=1/", "--perf.cpus=2-3,64",
          "--perf.aggregate=cpu"});
  run("/old", 2, 10);
  const Metrics metrics = scrape();
  CHECK(cpus_of("/old") == std::set{2, 3});
  CHECK(cpus_of("") == std::set{0, 2, 3});  // the sentinels, and the uncore event
  CHECK_FALSE(metrics.has("container_perf_events_total", {{"cpu", "1"}}));
  CHECK(metrics.value("container_perf_events_total",
                      {{"id", "/old"}, {"event", "cycles"}, {"cpu", "2"}}) == 20'000);
}

TEST_CASE_METHOD(IsolatedCpu,
                 "a list of CPUs may name some that this host lacks, but no nonsense") {
  start({"--perf.cpus=64-127"});
  CHECK_FALSE(scrape().has("container_perf_events_total"));
  CHECK(std::ranges::any_of(monitor().diagnose(), [](const Finding& finding) {
    return finding.text == "not counting: none of the CPUs of --perf.cpus is online";
  }));
  CHECK_THROWS_WITH(start({"--perf.cpus=3-1"}),
                    has_text("'3-1' is not all, housekeeping or a list"));
}

}  // namespace cgmeter::test
