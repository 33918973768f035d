// What real workloads on one host can't be made to show. tests/incidents and
// tests/system/test_why.py have the rest.
#include "metrics/verdict/verdict.h"

#include "collectors/perf/samples.h"
#include "daemon/why/text.h"
#include "daemon/workload_names.h"
#include "metrics/interval/rates.h"
#include "tests/support/catch.h"
#include "tests/support/made_up_node.h"

namespace cgmeter {
namespace {

using test::has_text;

using test::MadeUpNode;
using test::wait_for;

constexpr double kMebibyte = 1 << 20;

Verdict verdict_on(MadeUpNode& node, const std::string& id, const Observations& observations = {}) {
  const std::vector<Verdict> verdicts = judge(node.interval(), 3, observations);
  const auto found =
      std::ranges::find(verdicts, id, [](const Verdict& each) { return each.identity->id; });
  REQUIRE(found != verdicts.end());
  return *found;
}

MadeUpNode::Series wait_behind(std::string_view name, double seconds, double earlier = 0) {
  return {&kCpuWaitByCulprit,
          seconds,
          {{"neighbor", name}, {"neighbor_id", "/" + std::string(name)}},
          earlier};
}

MadeUpNode::Series blocked_on(std::string_view cause, double seconds) {
  return {&kBlocked, seconds, {{"cause", cause}}};
}

std::string text_of(const Verdict& verdict) {
  return format_holdups(verdict_as_json(verdict), 100);
}

std::string reasons_in(const Verdict& verdict) {
  std::string names;
  for (const Holdup& holdup : verdict.holdups)
    names.append(names.empty() ? "" : " ").append(reason_name(holdup.reason));
  return names;
}

}  // namespace

TEST_CASE("lost work ranks before lost time, and that by its share") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 1.8},
                    {&kIoPressure, 3},
                    {&kOomKills, 1},
                    {&kRefusedForks, 9},
                    wait_for("neighbor", 4.1),
                    wait_for("own_limit", 1),
                    wait_for("system", 0.1),
                    wait_behind("batch/encode", 3.69)});
  const Verdict verdict = verdict_on(node, "/app");
  CHECK(reasons_in(verdict) == "oom_kills process_limit neighbors io own_quota");
  CHECK(verdict.holdups.at(2).summary ==
        "It waited for a CPU behind other workloads 41% of the time that it had work, 90% of that "
        "behind batch/encode.");
}

TEST_CASE("a share is of the time in which the workload had work") {
  MadeUpNode node;
  // Four threads share one CPU for a quarter of the time, and sleep for the rest.
  node.add("/bursts", {{&kCpuUsage, 2.5}, wait_for("self", 7.5)});
  CHECK(verdict_on(node, "/bursts").holdups.at(0).share.value() == Approx(0.75));
  // Eight threads on four CPUs, likewise. Their waits are as long as the interval.
  node.add("/wide", {{&kCpuUsage, 10}, wait_for("neighbor", 10)});
  CHECK(verdict_on(node, "/wide").holdups.at(0).share.value() == Approx(0.5));
  // 64 busy threads, of which one waits a quarter of the time.
  node.add("/busy", {{&kCpuUsage, 637.5}, wait_for("neighbor", 2.5)});
  CHECK(verdict_on(node, "/busy").holdups.empty());
  node.add("/seldom", {{&kCpuUsage, 0.1}, {&kIoPressure, 0.9}, wait_for("idle", 0)});
  CHECK(verdict_on(node, "/seldom").holdups.at(0).share.value() == Approx(0.9));
  node.add("/idle", {{&kCpuUsage, 0.001}, wait_for("neighbor", 0.009)});
  CHECK(verdict_on(node, "/idle").holdups.empty());

  node.add("/unmetered", {wait_for("neighbor", 7.6)});
  const Holdup without_cpu_time = verdict_on(node, "/unmetered").holdups.at(0);
  CHECK_FALSE(without_cpu_time.share);
  CHECK_THAT(without_cpu_time.summary, has_text("for 7.60 s"));
}

TEST_CASE("thrashing is thrashing on stacked devices too") {
  using Devices = std::vector<std::string>;
  const Devices devices =
      GENERATE(Devices{"/dev/sda"}, Devices{"/dev/sda", "/dev/dm-0", "/dev/dm-1"},
               Devices{"8:0", "253:0", "253:1"});
  MadeUpNode node;
  auto& series = node.add("/app", {{&kCpuUsage, 1},
                                   {&kIoPressure, 4},
                                   {&kMemoryPressure, 0.1},
                                   {&kRefaultFile, 100 * kMebibyte / 4096}})
                     .series;
  for (const std::string& device : devices)
    series.push_back({&kDiskBytesRead, 100 * kMebibyte, {{"device", device}}});
  CHECK(reasons_in(verdict_on(node, "/app")) == "thrashing");
}

TEST_CASE("an unknown limit is not taken for no limit") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 1},
                    {&kOomKills, 1},
                    {&kMemoryPressure, 4},
                    {&kMemoryUsage, 1e8},
                    wait_for("neighbor", 3),
                    wait_behind("hog", 3)});
  node.add("/hog", {{&kCpuUsage, 9}});
  const std::string unknown = text_of(verdict_on(node, "/app"));
  for (const char* claim : {"no memory limit", "so the host is short", "no quota"})
    CHECK_THAT(unknown, !has_text(claim));
  CHECK_THAT(unknown, has_text("Can't see whether it reached a memory limit"));

  node.add("/app", {{&kCpuUsage, 1},
                    {&kOomKills, 1},
                    {&kMemoryPressure, 4},
                    {&kMemoryUsage, 1e8},
                    {&kMemoryLimit, 0},
                    {&kEventsHigh, 0},
                    wait_for("neighbor", 3),
                    wait_behind("hog", 3)})
      .identity.instance = 1;
  node.add("/hog", {{&kCpuUsage, 9}, {&kCpuLimit, 0}}).identity.instance = 2;
  const std::string none = text_of(verdict_on(node, "/app"));
  for (const char* claim : {"no memory limit", "so the host is short", "no quota"})
    CHECK_THAT(none, has_text(claim));
}

TEST_CASE("reclaim under a parent's limit has those who share that limit as suspects") {
  MadeUpNode node;
  node.add("/pod", {{&kMemoryFailcnt, 50}, {&kMemoryLimit, 4e9}}, /*is_workload=*/false);
  node.add("/pod/app", {{&kMemoryPressure, 2}});
  node.add("/pod/cache", {{&kMemoryUsage, 1 << 30}});
  node.add("/podium", {{&kMemoryUsage, 1 << 30}});
  const Verdict verdict = verdict_on(node, "/pod/app");
  REQUIRE(reasons_in(verdict) == "memory_reclaim");
  CHECK(verdict.holdups[0].evidence ==
        std::vector<std::string>{"/pod is at its memory limit.",
                                 "Suspects, as they hold the most of that memory: cache (1 GiB)."});
}

TEST_CASE("a sibling's hits of its own limit are not taken for the parent's") {
  const std::vector<MadeUpNode::Series> stalled{
      {&kMemoryPressure, 2}, {&kMemoryLimit, 0}, {&kMemoryUsage, 1e6}, {&kEventsHigh, 0}};
  MadeUpNode node;
  node.add("/slice",
           {{&kMemoryFailcnt, 50}, {&kEventsHigh, 7}, {&kMemoryLimit, 4e9}, {&kMemoryUsage, 1e9}},
           /*is_workload=*/false);
  node.add("/slice/app", stalled);
  for (const char* id : {"/slice/full", "/slice/full/child"})
    node.add(id, {{&kMemoryFailcnt, 50}, {&kEventsHigh, 7}});
  node.add("/unread/app", stalled);
  CHECK_THAT(verdict_on(node, "/slice/app").holdups.at(0).evidence.at(0),
             has_text("No limit above it"));
  CHECK_THAT(verdict_on(node, "/unread/app").holdups.at(0).evidence.at(0), has_text("or the host"));
}

TEST_CASE("hits that may be a hidden or an ended child's are not taken for the parent's") {
  const bool is_hidden = GENERATE(true, false);
  MadeUpNode node;
  node.add("/p", {{&kEventsHigh, 10}, {&kMemoryLimit, 0}, {&kMemoryUsage, 1e9}},
           /*is_workload=*/false)
      .has_unread_child = is_hidden;
  if (!is_hidden) node.add("/p/x", {}).ends = true;
  node.add("/p/y",
           {{&kMemoryPressure, 2}, {&kMemoryLimit, 0}, {&kMemoryUsage, 1e6}, {&kEventsHigh, 0}});
  CHECK(verdict_on(node, "/p/y").holdups.at(0).evidence.at(0) ==
        "A limit above it was reached, or the host is short of memory.");
}

TEST_CASE("on v1 a parent's hits are its own, and there is no memory.high to miss") {
  MadeUpNode node;
  const std::vector<MadeUpNode::Series> stalled{
      {&kMemoryPressure, 2}, {&kMemoryLimit, 0}, {&kMemoryUsage, 1e6}};
  node.add("/app", stalled);
  node.add("/p", {{&kMemoryFailcnt, 50}, {&kMemoryLimit, 4e9}, {&kMemoryUsage, 1e9}},
           /*is_workload=*/false);
  node.add("/p/app", stalled);
  node.add("/p/full", {{&kMemoryFailcnt, 50}});
  CHECK_THAT(verdict_on(node, "/app").holdups.at(0).evidence.at(0), has_text("Can't see whether"));
  node.memory_is_v2 = false;
  CHECK_THAT(verdict_on(node, "/app").holdups.at(0).evidence.at(0), has_text("No limit above it"));
  CHECK(verdict_on(node, "/p/app").holdups.at(0).evidence.at(0) == "/p is at its memory limit.");
}

TEST_CASE("unknown disk traffic doesn't turn a wait for I/O into thrashing") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 1},
                    {&kIoPressure, 4},
                    {&kMemoryPressure, 0},
                    {&kRefaultFile, 20 * kMebibyte / 4096}});
  const Verdict verdict = verdict_on(node, "/app");
  REQUIRE(reasons_in(verdict) == "io");
  CHECK_THAT(verdict.notes.at(0), has_text("It read back 20 MiB"));
}

TEST_CASE("a renamed culprit is charged only what it caused in the interval") {
  const auto entry_of = [](const char* name) {
    return LabelSet{{"neighbor", name}, {"neighbor_id", "/hog"}, {kCulpritEntryLabel, "7.1"}};
  };
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 1},
                    wait_for("neighbor", 304, 300),
                    {&kCpuWaitByCulprit, std::nullopt, entry_of("old"), 300},
                    {&kCpuWaitByCulprit, 304, entry_of("new"), std::nullopt}});
  const Contributor culprit = verdict_on(node, "/app").holdups.at(0).culprits.at(0);
  CHECK(culprit.name == "new");
  CHECK(culprit.amount == 4);
}

TEST_CASE("a container that begins and is killed within the interval has a verdict") {
  MadeUpNode node;
  for (const char* id : {"/job", "/job/inner"}) {
    MadeUpNode::Cgroup& job = node.add(id, {{&kCpuUsage, 1}, {&kOomKills, 1}});
    job.identity.workload_kind = WorkloadKind::container;
    job.is_in_earlier = false;
    job.restarts = job.ends = true;
  }
  CHECK(judge(node.interval(), 3).size() == 1);
  CHECK(reasons_in(verdict_on(node, "/job")) == "oom_kills");
}

TEST_CASE("of the deepest nest of services that end within the interval, the outermost is judged") {
  MadeUpNode node;
  std::string id;
  for (int depth = 0; depth < 32; ++depth) {
    MadeUpNode::Cgroup& job = node.add(id += "/a.service", {{&kCpuUsage, 1}});
    job.identity.workload_kind = WorkloadKind::service;
    job.is_in_earlier = false;
    job.restarts = job.ends = true;
  }
  const std::vector<Verdict> verdicts = judge(node.interval(), 3);
  REQUIRE(verdicts.size() == 1);
  CHECK(verdicts[0].identity->id == "/a.service");
}

TEST_CASE("without BPF and pressure, a parent's throttling is only a bound on a child's") {
  MadeUpNode node;
  node.add("/p", {{&kCfsThrottled, 4}}, /*is_workload=*/false);
  node.add("/p/idle", {{&kCpuUsage, 1e-6}});
  CHECK(verdict_on(node, "/p/idle").holdups.at(0).summary ==
        "The CPU quota of /p held it back for up to 4.00 s.");
}

TEST_CASE("a sibling's name doesn't change a verdict") {
  const std::string sibling = GENERATE("/p/jobs2", "/p/jobs-2", "/p/jobs.2");
  MadeUpNode node;
  node.add("/p", {{&kEventsHigh, 15}}, /*is_workload=*/false);
  node.add("/p/jobs", {{&kEventsHigh, 10}}, /*is_workload=*/false);
  node.add("/p/jobs/x.service", {{&kEventsHigh, 10}});
  node.add(sibling, {{&kEventsHigh, 0}, {&kMemoryPressure, 2}});
  CHECK(verdict_on(node, sibling).holdups.at(0).evidence.at(0) == "/p is at its memory limit.");
}

TEST_CASE("a container that restarts within the interval keeps its waits and its culprit") {
  const double before = GENERATE(1.0, 500.0);  // less or more than it has waited since
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 2, {}, before},
                    wait_for("neighbor", 6, before),
                    wait_behind("hog", 6, before)})
      .restarts = true;
  const Verdict verdict = verdict_on(node, "/app");
  CHECK(verdict.waits.value().of(WaitCause::neighbor) == 6);
  CHECK(verdict.holdups.at(0).culprits.at(0).amount == 6);
}

TEST_CASE("a wait of unknown cause is a holdup, and the time to wake a CPU a note") {
  MadeUpNode node;
  node.add(
      "/app",
      {{&kCpuUsage, 2}, wait_for("unknown", 3), wait_for("a_later_cause", 3), wait_for("idle", 2)});
  const Verdict verdict = verdict_on(node, "/app");
  CHECK(reasons_in(verdict) == "cpu_wait");
  CHECK(verdict.holdups.at(0).share.value() == Approx(0.6));
  CHECK_THAT(verdict.notes.at(0), has_text("an idle CPU to wake 20% of the time"));
}

TEST_CASE("without BPF, a quota that many CPUs share hides no other wait") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 50},
                    {&kCfsThrottled, 11},
                    {&kCpuPeriod, 100'000},
                    {&kCfsThrottledPeriods, 10},
                    {&kCpuPressure, 5}});
  const Verdict verdict = verdict_on(node, "/app");
  REQUIRE(reasons_in(verdict) == "cpu_wait own_quota");
  CHECK(verdict.holdups[1].share.value() == Approx(0.1));
}

TEST_CASE("what can't be seen is said, and IPC and top-down are added where they are counted") {
  MadeUpNode node;
  node.catalog.series = {{"slots", PmuKind::core}};
  for (const auto& [name, formula] : {std::pair{"instructions_per_cycle", "0.42 * slots / slots"},
                                      {"topdown_backend_bound", "0.7 * slots / slots"},
                                      {"topdown_retiring", "0.1 * slots / slots"}})
    node.catalog.metrics.push_back({"group", name, Formula(formula)});
  node.add("/app", {{&kCpuUsage, 10}}).event_counts = {1000};
  const std::string text = text_of(verdict_on(node, "/app"));
  CHECK_THAT(text, has_text("Found nothing to fix in what can be seen here."));
  CHECK_THAT(text, has_text("Can't see how long it stalls on memory here."));
  CHECK_THAT(text, has_text("Can't see refused forks here."));
  CHECK_THAT(text, has_text("0.42 instructions a cycle"));
  CHECK_THAT(text, has_text("10% did useful work, 70% waited for data"));
}

TEST_CASE("a verdict has the IPC of its own interval exactly when the page's row has") {
  MadeUpNode node;
  node.catalog = {{{"CYCLES", PmuKind::core}, {"instructions", PmuKind::core}},
                  {{"CYCLES", PmuKind::core}, {"instructions", PmuKind::core}}};
  node.catalog.implied_metrics = implied_metrics_of(node.catalog);
  node.add("/app", {{&kCpuUsage, 10}}).event_counts = {1000, 500};
  std::optional<double> ipc = 0.5;
  SECTION("though the group ipc is not selected") {}
  SECTION("not across a reload that changed the events") {
    node.catalog.generation = 1;
    ipc.reset();
  }
  SECTION("not if the formulas are hidden") {
    node.hidden = &kGroupMetric;
    ipc.reset();
  }
  SECTION("also if the events are hidden") {
    node.hidden = &kPerfEvents;
    CHECK_FALSE(rate_rows(node.interval()).at(0).events.at(0).per_second);
  }
  REQUIRE(node.catalog.implied_metrics.at(0).name == "instructions_per_cycle");
  CHECK(rate_rows(node.interval()).at(0).formulas.at(0) == ipc);
  const auto formulas = verdict_on(node, "/app").formulas;
  CHECK((formulas.empty() ? std::nullopt : std::optional(formulas.begin()->second)) == ipc);
}

TEST_CASE("threads that hand work to each other are not told to use more CPUs") {
  MadeUpNode node;
  node.add("/relay", {{&kCpuUsage, 1}, wait_for("self", 0.4)});
  const Verdict relay = verdict_on(node, "/relay");
  CHECK(reasons_in(relay).empty());
  CHECK_THAT(relay.notes.at(0), has_text("That is normal"));
  node.add("/busy", {{&kCpuUsage, 10}, wait_for("self", 4)});
  CHECK(reasons_in(verdict_on(node, "/busy")) == "own_threads");
}

TEST_CASE("steal and interrupts are holdups of their own") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 5},
                    wait_for("idle", 0),
                    {&kCpuLost, 3, {{"cause", "steal"}}},
                    {&kCpuLost, 2, {{"cause", "interrupts"}}}});
  const Verdict verdict = verdict_on(node, "/app");
  REQUIRE(reasons_in(verdict) == "steal interrupts");
  CHECK(verdict.holdups[0].share.value() == Approx(0.3));
}

TEST_CASE("the advice names a culprit only if it caused most of the loss and exceeded its weight") {
  const auto advice = [](double caused, double its_cpu_seconds, double its_shares) {
    MadeUpNode node;
    node.add("/app", {{&kCpuUsage, 2}, wait_for("neighbor", 8), wait_behind("hog", caused)});
    node.add("/hog", {{&kCpuUsage, its_cpu_seconds}, {&kCpuShares, its_shares}});
    return verdict_on(node, "/app").holdups.at(0);
  };
  CHECK_THAT(advice(8, 8, 1024).remedy, has_text("or limit hog"));
  CHECK_THAT(advice(8, 8, 4096).remedy, !has_text("hog"));
  const Holdup nameless = advice(3, 8, 1024);
  CHECK_THAT(nameless.remedy, !has_text("hog"));
  CHECK_THAT(nameless.evidence.back(), has_text("Most of that has no name"));
}

TEST_CASE("two workloads of one name are told apart") {
  MadeUpNode node;
  node.add("/a/web", {{&kCpuUsage, 2},
                      wait_for("neighbor", 8),
                      {&kCpuWaitByCulprit, 8, {{"neighbor", "web"}, {"neighbor_id", "/b/web"}}}});
  node.add("/b/web", {{&kCpuUsage, 8}});
  const Verdict verdict = verdict_on(node, "/a/web");
  CHECK_THAT(verdict.name, has_text("/a/web"));
  CHECK_THAT(verdict.holdups.at(0).summary, has_text("/b/web"));
}

TEST_CASE("advice names the setting of the workload's runtime, or of the host's cgroup version") {
  MadeUpNode node;
  const auto advice = [&](const std::string& id, SubjectKind kind, const std::string& name_space) {
    Identity& identity =
        node.add(id, {{&kCpuUsage, 1}, {&kOomKills, 1}, {&kMemoryLimit, 1e9}}).identity;
    identity.kind = kind;
    identity.pod_namespace = name_space;
    return verdict_on(node, id).holdups.at(0).remedy;
  };
  CHECK_THAT(advice("/pod", SubjectKind::container, "shop"), has_text("(limits.memory)"));
  CHECK_THAT(advice("/web", SubjectKind::container, ""), has_text("(--memory)"));
  CHECK_THAT(advice("/db.service", SubjectKind::cgroup, ""), has_text("(MemoryMax)"));
  CHECK_THAT(advice("/new", SubjectKind::cgroup, ""), has_text("(memory.max)"));
  node.memory_is_v2 = false;
  CHECK_THAT(advice("/old", SubjectKind::cgroup, ""), has_text("(memory.limit_in_bytes)"));
}

TEST_CASE("a wait for I/O without a culprit is a holdup only on a very slow disk") {
  const double requests = GENERATE(0.0, 20.0, 1000.0);
  MadeUpNode node;
  node.add("/app",
           {{&kCpuUsage, 0.5}, blocked_on("io", 9), {&kRequests, requests}, {&kRequestTime, 9}});
  const Verdict verdict = verdict_on(node, "/app");
  CHECK(reasons_in(verdict) == (requests < 1000 ? "io" : ""));
  CHECK(verdict.notes.size() + verdict.holdups.size() == 1);
}

TEST_CASE("the parts of the threads' time add up to the whole") {
  MadeUpNode node;
  node.add("/app", {{&kCpuUsage, 4},
                    {&kReclaimOnCpu, 1},
                    wait_for("self", 2),
                    blocked_on("reclaim", 1.5),
                    blocked_on("io", 3.5)});
  const Observation observation{.thread_seconds = 40,
                                .sleeps = {{Sleep::futex, 22}, {Sleep::events, 11}}};
  std::map<std::string_view, double> seconds;
  for (const TimePart& part : verdict_on(node, "/app", {{"/app", observation}}).time)
    seconds[part.key] = part.seconds;
  CHECK(seconds == std::map<std::string_view, double>{{"running", 3},
                                                      {"cpu_wait", 2},
                                                      {"reclaim", 1.5},
                                                      {"io", 3.5},
                                                      {"futex", 20},
                                                      {"events", 10}});
}

TEST_CASE("a workload answers to the names that people use for it") {
  const Identity app{.id = "/kubepods/pod1/0123456789abcdef",
                     .container = "app",
                     .pod = "cart-0",
                     .pod_namespace = "shop",
                     .runtime_id = "0123456789abcdef",
                     .workload = "shop/cart-0/app"};
  for (const char* name : {"app", "cart-0", "shop/cart-0", "shop/*", "0123456789ab", "/kubepods/",
                           "/", "kubepods/pod1", "/sys/fs/cgroup/kubepods"})
    CHECK(names_workload(name, app, "/sys/fs/cgroup"));
  for (const char* name : {"ap", "sho", "0123", "/kube", "kubepods"})
    CHECK_FALSE(names_workload(name, app, "/sys/fs/cgroup"));
}

}  // namespace cgmeter
