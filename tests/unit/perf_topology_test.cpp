// Hybrid CPUs, uncore PMUs and large hosts, through sysfs fixtures and a fake kernel.
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {
namespace {

constexpr const char* kTotals = "container_perf_events_total";
constexpr const char* kUncoreTotals = "container_perf_uncore_events_total";

/// As many uncore drivers do.
int refuse_exclude_bits(const FakePerfKernel::Event& event, size_t /*group_size*/) {
  const perf_event_attr& attr = event.attr;
  const bool excludes =
      (attr.exclude_user | attr.exclude_kernel | attr.exclude_hv | attr.exclude_guest) != 0;
  return attr.type >= 10 && (excludes || !event.cgroup.empty()) ? EINVAL : 0;
}

}  // namespace

TEST_CASE("a hybrid CPU counts on each core PMU, and each is scaled by itself") {
  FakeMachine machine(1, 1, 8);
  machine.add_pmu("cpu_core", 4, "cpus", "0-3");
  machine.add_pmu("cpu_atom", 10, "cpus", "4-7");
  machine.make("/a");
  machine.kernel.refuse = [](const FakePerfKernel::Event& event, size_t) {
    const uint64_t pmu =
        event.attr.type == PERF_TYPE_HARDWARE ? event.attr.config >> 32U : event.attr.type;
    return pmu == PERF_TYPE_SOFTWARE || pmu == (event.cpu < 4 ? 4U : 10U) ? 0 : ENOENT;
  };
  machine.start(
      {"--perf.events={cycles,instructions},r5,cpu_atom/event=1,name=x/,cpu_core/event=2,name=x/"});
  machine.run("/a", 5, 10);
  Metrics metrics = machine.scrape();
  for (const char* event : {"cycles", "instructions", "r5", "x"})
    CHECK(metrics.count("/a", event) == 10'000);
  CHECK_FALSE(metrics.has("cgmeter_errors_total"));

  // The E-cores' time is not billed at the P-cores' rate.
  machine.kernel.share = [](const FakePerfKernel::Event& event) {
    return event.cpu < 4 ? 0.5 : 0.0;
  };
  machine.run("/a", 0, 1000);
  machine.run("/a", 5, 1000);
  metrics = machine.scrape();
  CHECK(metrics.count("/a", "cycles") == 1'010'000);
  CHECK(metrics.ratio("/a", "cycles") == 0.25);
}

TEST_CASE("every aggregation follows the topology of a 256-CPU host") {
  struct Level {
    std::string name;
    size_t series;
    Labels of_cpu_200;
  };
  FakeMachine machine(2, 2, 32, 2);
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  for (const Level& level :
       {Level{"total", 1, {}}, Level{"socket", 2, {{"socket", "1"}}},
        Level{"die", 4, {{"socket", "1"}, {"die", "1"}}}, Level{"node", 4, {{"node", "3"}}},
        Level{"core", 128, {{"socket", "1"}, {"die", "1"}, {"core", "4"}}},
        Level{"cpu", 256, {{"cpu", "200"}}}}) {
    CAPTURE(level.name);
    machine.start(
        {"--perf.events=cycles", "--cgroup.include=/a", "--perf.aggregate=" + level.name});
    machine.run("/a", 200, 10);  // on all the other CPUs it never runs
    const Metrics metrics = machine.scrape();
    CHECK(metrics.select(kTotals).size() == level.series);
    CHECK(metrics.value(kTotals, level.of_cpu_200) == 10'000);
    CHECK(metrics.value("container_perf_events_scaling_ratio", level.of_cpu_200) == 1);
    CHECK(metrics.select(kTotals).front().labels.size() == 2 + level.of_cpu_200.size());
  }
}

TEST_CASE("the default scrape's size doesn't depend on the number of CPUs") {
  const auto series_on = [](int cpus) {
    FakeMachine machine(1, 1, cpus);
    machine.add_pmu("cpu", 4);
    for (char digit = '1'; digit <= '6'; ++digit) machine.make(container_id("", digit));
    machine.start({"--no-cgroup.root"});
    const Metrics metrics = machine.scrape();
    CHECK(metrics.select(kTotals).size() == 6 * 6);
    return metrics.all().size();
  };
  CHECK(series_on(1) == series_on(40));
}

TEST_CASE("CPUs that come and go are followed, and no total falls") {
  FakeMachine machine(1, 1, 4);
  machine.set_online("0,2-3");
  machine.make("/a");
  machine.start({"--perf.events=cs,faults", "--perf.aggregate=cpu", "--cgroup.include=/a"});
  const Labels on_cpu_1{{"event", "faults"}, {"cpu", "1"}};
  CHECK(machine.scrape().select(kTotals, {{"event", "cs"}}).size() == 3);

  machine.set_online("0-3");
  machine.scrape();
  machine.run("/a", 1, 10);
  machine.kernel.kill_events_on(1);
  machine.set_online("0,2-3");
  CHECK(machine.scrape().value(kTotals, on_cpu_1) == 10'000);  // read after its group broke up

  machine.set_online("0-3");
  machine.scrape();
  machine.run("/a", 1, 10);
  machine.kernel.kill_events_on(1);  // gone and back between two scrapes, unannounced
  machine.scrape();
  machine.scrape();
  machine.run("/a", 1, 10);
  CHECK(machine.scrape().value(kTotals, on_cpu_1) == 30'000);
}

TEST_CASE("uncore events are opened on each box of Intel's, AMD's and Arm's PMUs") {
  FakeMachine machine(2, 1, 4);
  int type = 10;
  for (const char* box : {"uncore_imc_1", "uncore_imc_10", "uncore_imc_free_running_0"}) {
    machine.add_pmu(box, type++, "cpumask", "0,4");
    machine.root.write(fmt::format("sys/bus/event_source/devices/{}/events/cas_count_read", box),
                       "event=4,umask=3");
  }
  machine.add_pmu("amd_l3", type++, "cpumask", "0-2,4");
  machine.add_pmu("arm_cmn_0", type++, "cpumask", "1");
  machine.make("/a");
  machine.kernel.refuse = refuse_exclude_bits;
  machine.start(
      {"--perf.events=uncore_imc/cas_count_read,name=reads/,uncore_imc_1/event=1,name=one/,"
       "amd_l3/event=4,name=l3/,arm_cmn/event=5,name=mesh/,uncore_absent/event=1/"});
  for (int cpu = 0; cpu < 8; ++cpu) machine.run("/a", cpu, 10);
  const Metrics metrics = machine.scrape();

  CHECK(metrics.select(kUncoreTotals, {{"event", "reads"}}).size() == 4);
  CHECK(metrics.value(kUncoreTotals,
                      {{"event", "reads"}, {"pmu", "uncore_imc_10"}, {"socket", "1"}}) == 10'000);
  CHECK(metrics.select(kUncoreTotals, {{"event", "one"}}).size() == 2);
  CHECK(metrics.value(kUncoreTotals, {{"event", "l3"}, {"socket", "0"}}) == 30'000);
  CHECK(metrics.value(kUncoreTotals, {{"event", "l3"}, {"socket", "1"}}) == 10'000);
  CHECK(metrics.value("container_perf_uncore_events_scaling_ratio", {{"event", "mesh"}}) == 1);
  CHECK(metrics.select(kUncoreTotals).size() ==
        metrics.select(kUncoreTotals, {{"id", "/"}}).size());
  CHECK(machine.perf_status().plan.shortfalls.at(0).subject() == "uncore_absent/event=1/");
}

TEST_CASE("cAdvisor's perf file gives cAdvisor's series") {
  FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.add_pmu("uncore_imc_0", 10, "cpumask", "0");
  machine.add_pmu("uncore_imc_1", 11, "cpumask", "0");
  machine.root.write("sys/bus/event_source/devices/uncore_imc_0/events/cas_count_read", "event=4");
  machine.make("/a");
  machine.kernel.refuse = refuse_exclude_bits;
  machine.start({"-perf_events_config", machine.root.write("perf.json", R"({
    "core": {"events": ["context-switches", ["cycles", "retired"]],
             "custom_events": [{"name": "retired", "type": 4, "config": ["0xc0"]}]},
    "uncore": {"events": ["uncore_imc_0/cas_count_read", "uncore_imc/writes", "typed"],
               "custom_events": [{"name": "uncore_imc/writes", "config": ["0xc04"]},
                                 {"name": "typed", "type": 11, "config": ["1"]}]}})")});
  machine.run("/a", 1, 10);
  const Metrics metrics = machine.scrape();
  CHECK(metrics.select(kTotals, {{"id", "/a"}}).size() == 3 * 2);
  CHECK(metrics.value(kTotals, {{"id", "/a"}, {"event", "retired"}, {"cpu", "1"}}) == 10'000);
  CHECK(metrics.value(kTotals, {{"id", "/a"}, {"event", "retired"}, {"cpu", "0"}}) == 0);
  CHECK(metrics.select(kUncoreTotals, {{"event", "cas_count_read"}, {"socket", "0"}}).size() == 1);
  CHECK(metrics.select(kUncoreTotals, {{"event", "uncore_imc/writes"}}).size() == 2);
  CHECK(metrics.select(kUncoreTotals, {{"event", "typed"}}).at(0).labels.at("pmu") ==
        "uncore_imc_1");
}

}  // namespace cgmeter::test
