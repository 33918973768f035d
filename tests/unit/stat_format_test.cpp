#include <fmt/core.h>

#include "base/text.h"
#include "daemon/stat/command_cgroup.h"
#include "daemon/stat/rows.h"
#include "daemon/stat/scope.h"
#include "tests/support/catch.h"

namespace cgmeter {
namespace {

using test::has_text;
using StatLines = std::vector<std::string>;

constexpr uint64_t kStatSecond = 1'000'000'000;

/// Two sockets with a CPU each. The cgroup ran on the first, for one of two seconds.
struct StatScene {
  PerfPlan plan;
  std::vector<EventSeries> series;
  std::vector<Cpu> cpus{{0, 0, 0, 0, 0}, {10, 1, 2, 3, 4}};
  Usage usage;

  StatScene& with(const std::string& event, uint64_t value, uint64_t running = kStatSecond,
                  PmuKind kind = PmuKind::core) {
    plan.events.push_back(event);
    for (const Cpu& cpu : cpus) {
      series.push_back({event, kind, cpu});
      usage.counts.emplace_back(cpu.number == 0 ? Count{value, kStatSecond, running} : Count{});
    }
    return *this;
  }

  StatReport report(Aggregation aggregation = Aggregation::total,
                    StatReport::Kind kind = StatReport::whole, bool is_root = false) const {
    const RowMaker maker(plan, series, cpus, aggregation);
    StatReport made{kind, 4, 2, aggregation, maker.places(), {maker.block(usage, 2, is_root)}};
    made.blocks[0].label = "web";
    made.blocks[0].id = "/docker/1";
    return made;
  }

  StatLines csv() const { return split_list(format_stat_csv(report(), ",", false), '\n'); }
};

StatScene scene_with_every_kind_of_row() {
  StatScene scene;
  scene.with("cpu-clock", kStatSecond, kStatSecond, PmuKind::software)
      .with("instructions", 3000, kStatSecond / 2)
      .with("cycles", 2000)
      .with("stalled-cycles-frontend", 600)
      .with("cpu/event=0xc0,umask=1/", 0, 0);
  scene.plan.events.emplace_back("branches");
  scene.plan.metrics.push_back({"g", "cpi", Formula("cycles / instructions"), "cycles per insn"});
  scene.usage.times = {.user = 600'000'000,
                       .system = 400'000'000,
                       .cpu_wait = 500'000'000,
                       .memory_wait = 0,
                       .io_wait = 20'000'000};
  scene.usage.timed_seconds = 2;
  return scene;
}

size_t fields_outside_quotes(const std::string& line) {
  size_t fields = 1;
  bool quoted = false;
  for (const char c : line) {
    quoted ^= c == '"';
    if (c == ',' && !quoted) ++fields;
  }
  return fields;
}

TEST_CASE("stat: CSV has perf's columns in every kind of row") {
  CHECK(scene_with_every_kind_of_row().csv() ==
        StatLines{"1000.00,msec,cpu-clock,web,1000000000,100.00,0.500,CPUs utilized",
                  "3000,,instructions,web,500000000,50.00,1.500,insn per cycle",
                  ",,,web,,,0.200,stalled cycles per insn",
                  "2000,,cycles,web,1000000000,100.00,0.000,GHz",
                  "600,,stalled-cycles-frontend,web,1000000000,100.00,30.000,frontend cycles idle",
                  R"(<not counted>,,"cpu/event=0xc0,umask=1/",web,0,0.00,,)",
                  "<not supported>,,branches,web,0,100.00,,",
                  ",,,web,,,0.667,cycles per insn (cpi)"});
}

TEST_CASE("stat: every CSV row has the same number of fields") {
  const auto [aggregation, last_place, fields] = GENERATE(table<Aggregation, std::string, size_t>({
      {Aggregation::total, "", 8},
      {Aggregation::cpu, "CPU10,", 9},
      {Aggregation::core, "S1-D2-C3,1,", 10},
      {Aggregation::die, "S1-D2,1,", 10},
      {Aggregation::socket, "S1,1,", 10},
      {Aggregation::node, "N4,1,", 10},
  }));
  const auto [kind, time] = GENERATE(table<StatReport::Kind, std::string>({
      {StatReport::whole, ""},
      {StatReport::interval, "4.000000000,"},
      {StatReport::summary, "summary,"},
  }));
  StatReport report = scene_with_every_kind_of_row().report(aggregation, kind);
  report.blocks[0].label = "a,\"b\n";
  const std::string text = format_stat_csv(report, ",", true);

  for (const std::string& line : split_list(text, '\n')) {
    CAPTURE(line);
    CHECK(fields_outside_quotes(line) == fields + (time.empty() ? 0 : 1));
    CHECK(line.starts_with(time));
  }
  CHECK_THAT(text, has_text("\n" + time + last_place + "<not supported>,,branches,"));
  for (const char* row : {"<not counted>", "stalled cycles per insn", "(cpi)", "ns,user_time"}) {
    CHECK_THAT(text, has_text(row));
  }
}

TEST_CASE("stat: a name stays one inert CSV field") {
  const auto [name, separator, field] = GENERATE(table<std::string, std::string, std::string>({
      {"a,b", ",", R"("a,b")"},
      {"a,b", ";", "a,b"},
      {"a\"b", ",", R"("a""b")"},
      {"a:", "::", R"("a:")"},
      {"=1+1", ",", "'=1+1"},
      {"+1", ",", "'+1"},
      {"-1", ",", "'-1"},
      {" @x", ",", "' @x"},
      {"=f(1,2)", ",", "\"'=f(1,2)\""},
      {"\t=1\r\n", "\t", R"(\x09=1\x0d\x0a)"},
      {"\x1b[2J", ",", R"(\x1b[2J)"},
      {"a-b", ",", "a-b"},
  }));
  StatReport report = StatScene().with("cycles", 1).report();
  report.blocks[0].label = name;
  CHECK_THAT(format_stat_csv(report, separator, false),
             has_text("cycles" + separator + field + separator + "1000000000"));
}

TEST_CASE("stat: numbers that hold the separator are quoted too") {
  CHECK(format_stat_csv(StatScene().with("cycles", 0, 0).report(), ".", false) ==
        "<not counted>..cycles.web.0.\"0.00\"..\n");
}

TEST_CASE("stat: JSON has perf's keys, exact counts and escaped names") {
  StatScene scene;
  scene.with("instructions", (uint64_t{1} << 53) + 1).with("stalled-cycles-backend", 0);
  StatReport report = scene.report(Aggregation::socket, StatReport::interval);
  report.blocks[0].label = "\"\\\x1b\xc2\x9b";
  const StatLines lines = split_list(format_stat_json(report, false), '\n');
  const std::string start =
      R"({"interval" : 4.000000000, "socket" : "S0", "aggregate-number" : 1, )";
  const std::string cgroup = R"("cgroup" : "\"\\\u001b\u009b", )";
  CHECK(lines.at(0) == start + R"("counter-value" : "9007199254740993.000000", "unit" : "", )" +
                           R"("event" : "instructions", )" + cgroup +
                           R"("event-runtime" : 1000000000, "pcnt-running" : 100.00, )" +
                           R"("metric-value" : 9007199.254741, "metric-unit" : "G/sec"})");
  CHECK(lines.at(1) ==
        start + cgroup +
            R"("metric-value" : 0.000000, "metric-unit" : "stalled cycles per insn"})");
  CHECK_THAT(format_stat_json(scene.report(Aggregation::cpu), false),
             has_text(R"({"cpu" : "10", )"));
}

TEST_CASE("stat: metrics are derived as perf derives them") {
  const auto [other, other_count, event, count, metric] =
      GENERATE(table<std::string, uint64_t, std::string, uint64_t, std::string>({
          {"cpu-clock", kStatSecond / 2, "cycles", 1'600'000'000, "3.200,GHz"},
          {"task-clock", kStatSecond / 2, "cpu-cycles:u", 1'000'000'000, "2.000,GHz"},
          {"branches", 1, "cycles", 2'500'000'000, "2.500,GHz"},
          {"cycles", 400, "instructions", 500, "1.250,insn per cycle"},
          {"cpu-cycles:u", 400, "instructions:u", 200, "0.500,insn per cycle"},
          {"cycles:k", 400, "instructions:u", 200, "200.000,/sec"},
          {"cycles", 0, "instructions", 2000, "2.000,K/sec"},
          {"cycles", 400, "stalled-cycles-backend", 100, "25.000,backend cycles idle"},
          {"branch-instructions", 200, "branch-misses", 3, "1.500,of all branches"},
          {"cache-references", 50, "cache-misses", 5, "10.000,of all cache refs"},
          {"L1-dcache-loads", 50, "L1-dcache-load-misses", 1, "2.000,of all L1-dcache accesses"},
          {"cpu-clock", kStatSecond / 4, "page-faults", 1'000'000, "4.000,M/sec"},
      }));
  const std::string line = StatScene().with(other, other_count).with(event, count).csv().at(1);
  CAPTURE(line);
  CHECK(line.ends_with("," + metric));
}

TEST_CASE("stat: nothing is derived from an event that never ran") {
  StatScene scene;
  scene.with("cycles", 0, 0).with("instructions", 5);
  scene.plan.metrics.push_back({"g", "sum", Formula("cycles + instructions"), ""});
  CHECK(scene.csv() == StatLines{"<not counted>,,cycles,web,0,0.00,,",
                                 "5,,instructions,web,1000000000,100.00,5.000,/sec"});
}

TEST_CASE("stat: a formula over the clock has no value for the root, whose clock runs when idle") {
  StatScene scene;
  scene.with("cpu-clock", kStatSecond, kStatSecond, PmuKind::software);
  scene.plan.metrics.push_back({"g", "busy", Formula("cpu-clock / 1e9"), ""});
  CHECK(scene.report().blocks[0].rows.size() == 2);
  CHECK(scene.report(Aggregation::total, StatReport::whole, true).blocks[0].rows.size() == 1);
}

TEST_CASE("stat: uncore events are the root's, at a rate over wall time") {
  StatScene scene;
  scene.with("cas_count", 600, kStatSecond, PmuKind::uncore);
  CHECK(scene.csv() == StatLines{"<not supported>,,cas_count,web,0,100.00,,"});
  CHECK(format_stat_csv(scene.report(Aggregation::total, StatReport::whole, true), ",", false) ==
        "600,,cas_count,web,1000000000,100.00,300.000,/sec\n");
}

TEST_CASE("stat: the table splits wall time") {
  StatScene scene = scene_with_every_kind_of_row();
  StatReport report = scene.report();
  report.blocks[0].label = "web\x1b[2J";
  CHECK(format_stat_table(report, true) == R"(Totals for 2.000 s of wall time
             count      event                     measured

web\x1b[2J  /docker/1
          1,000.00 msec cpu-clock                   100.0%    0.500 CPUs utilized
             3,000      instructions                 50.0%    1.500 insn per cycle
                                                              0.200 stalled cycles per insn
             2,000      cycles                      100.0%    0.000 GHz
               600      stalled-cycles-frontend     100.0%    30.0% frontend cycles idle
     <not counted>      cpu/event=0xc0,umask=1/       0.0%
   <not supported>      branches
                                                              0.667 cycles per insn (cpi)
             0.600 s    user                                  30.0% of wall time
             0.400 s    system                                20.0% of wall time
                 -      throttled                                   no CPU limit of its own
             0.500 s    waiting for a CPU                     25.0% of wall time
             0.020 s    waiting for I/O                        1.0% of wall time
             0.500 s    blocked or idle, at least             25.0% of wall time

)");

  scene.usage.timed_seconds = 1.5;
  CHECK_THAT(format_stat_table(scene.report(), true), has_text("40.0% of the 1.500 s seen"));
  scene.usage.times.cpu_wait.reset();
  CHECK_FALSE(scene.report().blocks[0].times.back().nanoseconds);
  scene.usage = {};
  CHECK_THAT(format_stat_table(scene.report(), true), !has_text("web") && has_text("to run: 1\n"));
  CHECK_THAT(format_stat_table(scene.report(), false), has_text("web"));
}

TEST_CASE("stat: tasks that wait behind each other, or run at once, don't hide a sleep") {
  StatScene scene;
  scene.usage.timed_seconds = 4;
  const auto blocked = [&] { return scene.report().blocks[0].times.back().nanoseconds; };
  // Four threads on one CPU for a second, and then asleep.
  scene.usage.times = {.user = kStatSecond, .system = 0, .cpu_wait = kStatSecond, .cpu_stall = 0};
  CHECK(blocked() == 3 * kStatSecond);
  // Eight threads on eight CPUs for a second: the sum says nothing about the rest.
  scene.usage.times = {.user = 8 * kStatSecond, .system = 0, .cpu_wait = 0, .cpu_stall = 0};
  CHECK_FALSE(blocked());
}

TEST_CASE("stat: a cgroup is called by its best name") {
  CHECK(stat_label({"/a"}) == "/a");
  CHECK(stat_label({"/a", "web", "", "", "", "", SubjectKind::container}) == "web");
  Identity in_pod{"/a", "1f", "", "app", "cart", "shop", SubjectKind::container};
  in_pod.workload = "shop/cart/app";
  CHECK(stat_label(in_pod) == "shop/cart/app");
  in_pod.container = "";  // as --metrics.drop-labels leaves it, and not a sandbox
  in_pod.workload = "shop/cart/1f";
  CHECK(stat_label(in_pod) == "shop/cart/1f");
  CHECK(stat_label({"/a", "", "", "", "cart", "shop", SubjectKind::pod}) == "shop/cart");
}

TEST_CASE("stat: the caller's cgroup is found on v1 and v2") {
  const std::string text = "3:cpu,cpuacct:/a:b\n2:perf_event:/../up\n1:name=systemd:/s\n0::/u\n";
  CHECK(find_own_cgroup(text, "cpuacct") == "/a:b");
  CHECK(find_own_cgroup(text, "") == "/u");
  CHECK(find_own_cgroup(text, "perf_event") == "/");
  CHECK(find_own_cgroup("", "") == "/");
}

}  // namespace
}  // namespace cgmeter
