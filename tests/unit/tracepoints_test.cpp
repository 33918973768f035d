// Tracepoints' names and patterns, on a tracefs of plain directories.
#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/planning_host.h"

namespace cgmeter::test {
namespace {

struct TracingHost : PlanningHost {
  explicit TracingHost(const std::string& tracefs = "sys/kernel/tracing") {
    int id = 100;
    for (const char* name :
         {"sched/sched_switch", "sched/sched_wakeup", "sched/sched_waking", "ftrace/function"}) {
      root.write(fmt::format("{}/events/{}/id", tracefs, name), std::to_string(id++));
    }
    for (int i = 0; i < 62; ++i) {
      root.write(fmt::format("{}/events/many/e{}/id", tracefs, i), std::to_string(id++));
    }
    root.write(tracefs + "/events/sched/enable", "0");
    root.write(tracefs + "/events/ftrace/bprint/format", "");
  }
};

}  // namespace

TEST_CASE_METHOD(TracingHost, "tracepoints join the software group", "[names]") {
  const auto [events, groups] = GENERATE(table<std::string, std::string>({
      {"cs,sched:sched_switch", "software:{cs,sched:sched_switch}"},
      {"Sched:Sched_Switch", "software:Sched:Sched_Switch"},
      {"sched:sched_wak*,sched:sched_waking", "software:{sched:sched_wakeup,sched:sched_waking}"},
      {"s*:*_s?itch:k", "software:sched:sched_switch:k"},
      {"{cs,sched:*ing}:u", "software:{cs:u,sched:sched_waking:u}"},
      {"{cycles,sched:*ing}", "cpu:{cycles,sched:sched_waking}"},
      {"ftrace:*", "software:ftrace:function"},
  }));
  CAPTURE(events);
  const PerfPlan found = plan_for(events);
  CHECK(describe_groups(found) == groups);
  CHECK(describe_shortfalls(found).empty());
}

TEST_CASE_METHOD(TracingHost, "a tracepoint is opened by its ID, but not for a trial", "[names]") {
  make("/a");
  plan_for("{cycles,sched:sched_wakeup:k}");
  reload({"--perf.events={cycles,sched:sched_wakeup:k}"});
  size_t opened = 0;
  for (const auto& event : kernel.history()) {
    if (event->attr.type != PERF_TYPE_TRACEPOINT) continue;
    ++opened;
    CHECK((event->attr.config == 101 && event->attr.exclude_user && !event->cgroup.empty()));
  }
  CHECK(opened == 2 * 4);
}

TEST_CASE_METHOD(TracingHost, "a tracepoint that ftrace refuses spoils no other", "[names]") {
  kernel.refuse = [](const FakePerfKernel::Event& event, size_t) {
    return event.attr.type == PERF_TYPE_TRACEPOINT && event.attr.config == 103 ? EPERM : 0;
  };
  const PerfPlan found = plan_for("cs,ftrace:*");
  CHECK(describe_groups(found) == "software:cs");
  CHECK_THAT(describe_shortfalls(found),
             has_text("ftrace:function: the kernel refuses this event"));
}

TEST_CASE("tracefs is found wherever the host has it", "[names]") {
  const auto [directory, mountinfo] = GENERATE(table<std::string, std::string>({
      {"sys/kernel/debug/tracing", ""},
      {"mnt/my trace", "proc/1/mountinfo"},
      {"mnt/my trace", "proc/self/mountinfo"},
  }));
  TracingHost host(directory);
  if (!mountinfo.empty()) {
    host.root.write(mountinfo, "40 22 0:12 / /mnt/my\\040trace rw - tracefs none rw\n");
  }
  CHECK(describe_groups(host.plan_for("sched:sched_switch")) == "software:sched:sched_switch");
}

TEST_CASE("without tracefs, the warning has the remedy", "[names]") {
  const std::string events = GENERATE("other:tracepoint", "block:*");
  const PerfPlan plan = PlanningHost().plan_for("cs," + events);
  CHECK(describe_groups(plan) == "software:cs");
  CHECK_THAT(describe_shortfalls(plan), has_text(events) && has_text("mount -t tracefs"));
}

TEST_CASE_METHOD(TracingHost, "a tracepoint that this host lacks is a warning", "[names]") {
  const auto [events, warning] = GENERATE(table<std::string, std::string>({
      {"sched:sched_swich", "unknown on this host; did you mean 'sched:sched_switch'?"},
      {"nfs:*", "nfs:*: matches no tracepoint on this host"},
      {"ftrace:bprint", "tracefs gives no ID"},
      {"*:*", "*:*: the limit of 64 events leaves no room for its 66 tracepoints"},
  }));
  const PerfPlan found = plan_for(events + ",cs");
  CHECK(describe_groups(found) == "software:cs");
  CHECK_THAT(describe_shortfalls(found), has_text(warning));
  CHECK_THROWS_WITH(plan_for("cyc*"), has_text("only tracepoints can be named by a pattern"));
  CHECK_THROWS_WITH(plan_for("sched:sched_switch:z"), has_text("unknown modifier 'z'"));
}

TEST_CASE_METHOD(TracingHost, "a pattern gets only the room that named events leave", "[names]") {
  CHECK(plan_for("many:*,cs,faults,many:e1").events.size() == kMaxEvents);
  CHECK(describe_groups(plan_for("many:*,cs,faults,migrations")) ==
        "software:{cs,faults,migrations}");
  const PerfPlan with_group = plan_for("many:*", {"--perf.groups=scheduler"});
  CHECK_THAT(describe_shortfalls(with_group), has_text("many:*: the limit"));
  CHECK_FALSE(with_group.metrics.empty());
}

TEST_CASE_METHOD(TracingHost, "a formula can use what a group's pattern matches", "[names]") {
  make("/a");
  root.write("groups/mine.json", R"({"variants": [{"events": "sched:sched_wak*,sched:sched_switch",
      "metrics": [{"name": "wakes", "formula": "2 * sched:sched_waking / sched:sched_switch"}]}]})");
  plan_for("cs", {"--perf.groups=mine", "--perf.groups-dir=" + root / "groups"});
  scrape();
  run("/a", 0, 10);
  CHECK(scrape().value("container_perf_group_metric", {{"id", "/a"}, {"metric", "wakes"}}) == 2);
}

}  // namespace cgmeter::test
