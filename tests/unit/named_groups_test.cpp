#include "config/named_groups.h"

#include <algorithm>

#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter {
namespace {

std::optional<double> formula_value(const std::string& text) {
  const std::map<std::string, double> rates{{"a", 6}, {"b", 3}, {"cpu-clock", 2}, {"zero", 0}};
  return Formula(text).evaluate([&](const std::string& event) {
    return rates.contains(event) ? std::optional(rates.at(event)) : std::nullopt;
  });
}

std::string x86_cpuinfo(const std::string& vendor, int family, int model) {
  return fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\nmodel name\t: x\n", vendor,
                     family, model);
}

}  // namespace

TEST_CASE("formulas are arithmetic, with no value in place of NaN") {
  CHECK(formula_value("a + b * 2") == 12);
  CHECK(formula_value("(a+b) * 2") == 18);
  CHECK(formula_value("a - b - 1") == 2);
  CHECK(formula_value("a / cpu-clock * 1e3") == 3000);
  CHECK(formula_value("zero / a") == 0);
  CHECK_FALSE(formula_value("a / zero"));
  CHECK_FALSE(formula_value("zero / zero"));
  CHECK_FALSE(formula_value("a + did_not_run"));
  for (const char* bad : {"", "a +", "(a", "a b", "a $ b", "1 + 2", "a / 0", "a * 1e999"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(Formula(bad), BadInput);
  }
  CHECK_THROWS_WITH(Formula(std::string(33, '(') + "a" + std::string(33, ')')),
                    test::has_text("limit of 32"));
}

TEST_CASE("a bad group file is refused with its place and cause") {
  const auto group = [](const std::string& metric) {
    return parse_named_group(
        "g", R"({"variants": [{"events": "cycles", "metrics": [)" + metric + "]}]}");
  };
  CHECK_THROWS_WITH(
      group(R"({"name": "m", "formula": "cycle"})"),
      test::has_text("variant 1: metric 1: formula: 'cycle'") && test::has_text("'cycles'?"));
  CHECK_THROWS_WITH(group(R"({"name": "m", "formular": ""})"),
                    test::has_text("did you mean 'formula'?"));
  CHECK_THROWS_WITH(group(R"({"name": "M!", "formula": "cycles"})"), test::has_text("snake_case"));
  CHECK_THROWS_WITH(load_named_groups("", {"cahce"}), test::has_text("did you mean 'cache'?"));

  const auto with_metric =
      R"({"variants": [{"events": "cs", "metrics": [{"name": "m", "formula": "cs"}]}]})";
  const test::TempDir directory({{"mine.json", with_metric}, {"yours.json", with_metric}});
  CHECK_THROWS_WITH(load_named_groups(directory.path()),
                    test::has_text("'mine' and 'yours' both have a metric called 'm'"));
  directory.write("Mine.json", with_metric);
  CHECK_THROWS_WITH(load_named_groups(directory.path()),
                    test::has_text("mine.json is the same group as Mine.json"));
}

TEST_CASE("the rules' `or` can reach every built-in formula") {
  std::map<std::string, std::vector<GroupMetric>> by_name;
  for (const NamedGroup& group : load_named_groups("")) {
    for (const NamedGroup::Variant& variant : group.variants) {
      for (const GroupMetric& metric : variant.metrics) by_name[metric.name].push_back(metric);
    }
  }
  for (const auto& entry : by_name) {
    const std::vector<GroupMetric>& metrics = entry.second;
    for (auto later = metrics.begin(); later != metrics.end(); ++later) {
      CAPTURE(entry.first);
      CHECK(later->group == metrics.front().group);
      const std::vector<std::string> events = later->formula.events();
      const auto first_with_a_value =
          std::find_if(metrics.begin(), metrics.end(), [&](const GroupMetric& metric) {
            const std::vector<std::string> needs = metric.formula.events();
            return std::all_of(needs.begin(), needs.end(), [&](const std::string& event) {
              return std::count(events.begin(), events.end(), event) > 0;
            });
          });
      CHECK((first_with_a_value->formula == later->formula));
    }
  }
}

TEST_CASE("all built-in groups fit with one counter taken, on each vendor's CPUs") {
  struct Host {
    std::string cpuinfo;
    size_t free_counters;  // general ones; instructions has a fixed counter on Intel
    std::vector<std::string> pmus{"cpu"};
  };
  const Host host = GENERATE(
      Host{x86_cpuinfo("GenuineIntel", 6, 0x55), 3}, Host{x86_cpuinfo("GenuineIntel", 6, 0x8F), 3},
      Host{x86_cpuinfo("GenuineIntel", 6, 0x97), 3, {"cpu_core", "cpu_atom"}},
      Host{x86_cpuinfo("AuthenticAMD", 25, 0x11), 5}, Host{x86_cpuinfo("AuthenticAMD", 26, 2), 5},
      Host{"CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n", 5, {"armv8_pmuv3_0"}});
  CAPTURE(cpu_id(host.cpuinfo));
  test::FakeMachine machine;
  machine.root.write("proc/cpuinfo", host.cpuinfo);
  for (size_t i = 0; i < host.pmus.size(); ++i) {
    machine.add_pmu(host.pmus[i], 8 + static_cast<int>(i), "cpus", std::to_string(i));
  }
  machine.root.write("sys/bus/event_source/devices/armv8_pmuv3_0/format/event", "config:0-15\n");
  size_t general = 0;
  machine.kernel.refuse = [&](const test::FakePerfKernel::Event& event, size_t size) {
    const bool fixed = host.free_counters == 3 && event.attr.type == PERF_TYPE_HARDWARE &&
                       static_cast<uint32_t>(event.attr.config) == PERF_COUNT_HW_INSTRUCTIONS;
    general = (size == 1 ? 0 : general) + (fixed || event.attr.type == PERF_TYPE_SOFTWARE ? 0 : 1);
    return general > host.free_counters ? EINVAL : 0;
  };
  machine.start({"--perf.groups=ipc,cache,branch,tlb,stalls,flops,memory-bandwidth,scheduler"});
  const PerfPlan plan = machine.perf_status().plan;
  for (const auto& shortfall : plan.shortfalls)
    FAIL_CHECK(shortfall.subject() << ": " << shortfall.why.text());

  machine.run("/", 0, 100);
  const test::Metrics metrics = machine.scrape();
  CHECK_FALSE(metrics.has("container_perf_group_metric", {{"id", "/"}, {"metric", "clock_mhz"}}));
  for (const NamedGroup& group : load_named_groups("")) {
    if (group.name == "topdown") continue;  // not for all of these CPUs; see topdown_test.cpp
    CAPTURE(group.name);
    CHECK(metrics.has("container_perf_group_metric", {{"group", group.name}}));
  }
}

TEST_CASE("a formula has no value for an interval in which its events began") {
  test::FakeMachine machine;
  machine.make("/a");
  machine.start({"--perf.events=cpu-clock"});
  machine.run("/a", 0, 100);
  machine.reload({"--perf.events=cpu-clock", "--perf.groups=scheduler"});
  const test::Labels each{{"id", "/a"}, {"metric", "microseconds_per_switch"}};
  CHECK_FALSE(machine.scrape().has("container_perf_group_metric", {{"id", "/a"}}));
  machine.run("/a", 0, 10);
  CHECK(machine.scrape().value("container_perf_group_metric", each) == Approx(0.001));
}

TEST_CASE("an event in another letter case is the same series, spelled as its group has it") {
  test::FakeMachine machine;
  machine.make("/a");
  machine.start({"--perf.events=CPU-Clock,Minor-Faults,MINOR-FAULTS", "--perf.groups=scheduler"});
  const test::Metrics metrics = machine.scrape();
  for (const char* kept : {"cpu-clock", "Minor-Faults"}) CHECK(metrics.counts("/a", kept));
  for (const char* twin : {"CPU-Clock", "MINOR-FAULTS"}) CHECK_FALSE(metrics.counts("/a", twin));
}

TEST_CASE("a user's group has a value only while its events run") {
  test::FakeMachine machine;
  machine.add_pmu("cpu", 4);
  machine.make("/a");
  machine.root.write("groups/mine.json", R"json({"variants": [
      {"cpu": "another", "events": "cs"},
      {"events": "{r1,r2}", "metrics": [{"name": "share", "formula": "r1 / (r1 + r2)"}]}]})json");
  machine.start({"--perf.groups-dir", machine.root / "groups", "--perf.groups=mine"});
  const test::Labels share{{"id", "/a"}, {"group", "mine"}, {"metric", "share"}};
  CHECK_FALSE(machine.scrape().has("container_perf_group_metric", share));
  machine.run("/a", 0, 10);
  CHECK(machine.scrape().value("container_perf_group_metric", share) == 0.5);
  CHECK_FALSE(machine.scrape().has("container_perf_group_metric", share));
  machine.kernel.share = [](const auto&) { return 0.0; };
  machine.run("/a", 0, 10);
  CHECK_FALSE(machine.scrape().has("container_perf_group_metric", share));
}

}  // namespace cgmeter
