// perf's modifiers, and the groups that they and Intel's topdown events need.
#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/planning_host.h"

namespace cgmeter::test {
namespace {

struct ModifierHost : PlanningHost {
  ModifierHost() {
    add_pmu("cpu", 4);
    make("/a");
  }

  /// The flags of the first group's members, as they are opened for a cgroup, with "|" between.
  std::string flags_of(const std::string& events) {
    const size_t before = kernel.history().size();
    plan_for(events);
    for (const auto& leader : std::span(kernel.history()).subspan(before)) {
      if (leader->cgroup.empty()) continue;
      std::string text = flags_of(leader->attr);
      for (const auto& sibling : leader->siblings) text += "|" + flags_of(sibling->attr);
      return text;
    }
    return "not opened";
  }

  static std::string flags_of(const perf_event_attr& attr) {
    std::vector<std::string> names;
    if (attr.pinned) names.emplace_back("pinned");
    if (attr.exclusive) names.emplace_back("exclusive");
    if (attr.exclude_user) names.emplace_back("-user");
    if (attr.exclude_kernel) names.emplace_back("-kernel");
    if (attr.exclude_hv) names.emplace_back("-hv");
    if (attr.exclude_idle) names.emplace_back("-idle");
    if (attr.exclude_host) names.emplace_back("-host");
    if (attr.exclude_guest) names.emplace_back("-guest");
    if (attr.precise_ip) names.emplace_back("precise");
    return join(names, " ");
  }
};

/// Refuses as Intel's driver does: a metric event unless `slots` leads, or twice in a group.
struct TopdownHost : PlanningHost {
  explicit TopdownHost(const std::string& pmu = "cpu", const std::string& cpus = "") {
    add_pmu(pmu, 4, cpus.empty() ? "" : "cpus", cpus);
    add_event(pmu, "slots", "event=0x00,umask=0x4");
    add_event(pmu, "topdown-retiring", "event=0x00,umask=0x80");
    add_event(pmu, "topdown-bad-spec", "event=0x00,umask=0x81");
    make("/a");
    kernel.refuse = [this](const FakePerfKernel::Event& event, size_t size) {
      const uint64_t code = event.attr.type == 4 ? event.attr.config : 0;
      if (size == 1) codes.clear();
      codes.push_back(code);
      const bool is_metric = (code & 0xf0ffU) == 0x8000;
      const bool repeated = std::ranges::count(codes, code) > 1;
      if (is_metric && (codes.front() != 0x400 || repeated)) return EINVAL;
      return size > most_members || (code == 0x400 && repeated) ? EINVAL : 0;
    };
  }

  std::vector<uint64_t> codes;  // of the group that is being opened
  size_t most_members = 8;
};

}  // namespace

// The values are those of `perf stat -vv`. Before Linux 6.13 perf also excluded guests by default.
TEST_CASE_METHOD(ModifierHost, "modifiers set the bits that perf sets", "[names]") {
  const auto [events, flags] = GENERATE(table<std::string, std::string>({
      {"cycles", ""},
      {"cycles:u", "-kernel -hv"},
      {"cycles:U", "-kernel -hv"},
      {"cycles:K", "-user -hv"},
      {"cycles:h", "-user -kernel"},
      {"cycles:uk", "-hv"},
      {"cycles:u:k", "-hv"},
      {"cycles:H", "-guest"},
      {"cycles:G", "-host"},
      {"cycles:GH", ""},
      {"cycles:uH", "-kernel -hv -guest"},
      {"cycles:I", "-idle"},
      {"cycles:De", "pinned exclusive"},
      {"cycles:uppS", "-kernel -hv"},
      {"cycles:PW", ""},
      {"r11:kG", "-user -hv -host"},
      {"cpu/event=1/uHD", "pinned -kernel -hv -guest"},
      {"cpu/event=1/:I", "-idle"},
      {"cycles:mg", "-host"},
      {"cycles:mg:H", ""},
      {"cycles:h=1", "-user -kernel"},
      {"cycles:u=1:H=1", "-kernel"},
      {"cycles:u=1:k=0:h=0", "-kernel -hv"},
      {"PERF_COUNT_HW_CPU_CYCLES:H", "-guest"},
      {"PERF_COUNT_HW_CPU_CYCLES:uI", "-kernel -hv -idle"},
      {"{r1:k,r2}:u", "-hv|-kernel -hv"},
      {"{r1:G,r2:u}:H", "|-kernel -hv -guest"},
      {"{r1:u,r2}:De", "pinned exclusive -kernel -hv|"},
      {"{r1,r2:D}", "pinned|"},
      {"cs:D,faults:e,{migrations,cpu-clock}:De", "|||"},
  }));
  CAPTURE(events);
  CHECK(flags_of(events) == flags);
}

TEST_CASE_METHOD(ModifierHost, "any other modifier is refused by name", "[names]") {
  const auto [events, letter] = GENERATE(table<std::string, std::string>({
      {"cycles:z", "z"},
      {"cycles:ub", "b"},
      {"cycles:g:u", "g"},
      {"cs:i", "i"},
      {"r11:R", "R"},
      {"cpu/event=1/uX", "X"},
      {"{cycles,cs}:d", "d"},
      {"block:*:q", "q"},
  }));
  CHECK_THROWS_WITH(plan_for(events), has_text("unknown modifier '" + letter + "'"));
}

TEST_CASE_METHOD(ModifierHost, "a label has the modifiers that change the count", "[names]") {
  CHECK(join(plan_for("cycles:h,cycles:H,CYCLES:H,cs:u,CS:U").events, " ") ==
        "cycles:h cycles:H cs:u");
  CHECK(join(plan_for("r1,{r1,r2}:DW,{r3:k,r4:u,r5}:uD").events, " ") == "r1 r2 r3:k:u r4:u r5:u");
}

TEST_CASE_METHOD(ModifierHost, "a weak group is broken up only where it doesn't fit", "[names]") {
  kernel.refuse = [](const FakePerfKernel::Event&, size_t size) { return size > 2 ? EINVAL : 0; };
  const PerfPlan broken = plan_for("{r1,r2}:W,{r3,cs,r4}:W");
  CHECK(describe_groups(broken) == "software:cs cpu:{r1,r2} cpu:r3 cpu:r4");
  CHECK(describe_shortfalls(broken).empty());

  kernel.share = [](const FakePerfKernel::Event& event) { return event.siblings.empty() ? 1 : 0; };
  CHECK(describe_groups(plan_for("{r1,r2}:W")) == "cpu:r1 cpu:r2");
}

TEST_CASE("slots leads the topdown events, however they are named", "[names]") {
  const auto [events, groups] = GENERATE(table<std::string, std::string>({
      {"{slots,topdown-retiring}", "cpu:{slots,topdown-retiring}"},
      {"{cycles,topdown-retiring,slots}", "cpu:{slots,cycles,topdown-retiring}"},
      {"{cs,topdown-retiring}", "cpu:{slots,cs,topdown-retiring}"},
      {"topdown-retiring", "cpu:{slots,topdown-retiring}"},
      {"topdown-retiring:u", "cpu:{slots:u,topdown-retiring:u}"},
      {"topdown-retiring,cycles,topdown-bad-spec,topdown-retiring",
       "cpu:{slots,topdown-retiring,topdown-bad-spec} cpu:cycles"},
      {"topdown-retiring,cpu/slots,name=all/", "cpu:{all,topdown-retiring}"},
      {"{r8000,r400}", "cpu:{r400,r8000}"},
  }));
  CAPTURE(events);
  TopdownHost host;
  const PerfPlan plan = host.plan_for(events);
  CHECK(describe_groups(plan) == groups);
  CHECK(describe_shortfalls(plan).empty());
  host.run("/a", 0, 10);
  const Metrics metrics = host.scrape();
  for (const CounterGroup::Member& member : plan.groups.at(0).members) {
    CHECK(member.needs_leader == (member.encoding.config[0] >= 0x8000));
    CHECK(std::ranges::count(plan.events, member.event) == 1);
    CHECK(metrics.count("/a", member.event) == 10'000);
  }
}

TEST_CASE("topdown events stay with slots when a weak group is broken up", "[names]") {
  TopdownHost host;
  host.most_members = 2;
  CHECK(describe_groups(host.plan_for("{r1,topdown-retiring,r2}:W")) ==
        "cpu:{slots,topdown-retiring} cpu:r1 cpu:r2");
}

TEST_CASE("E-cores count their topdown events without slots", "[names]") {
  TopdownHost host("cpu_core", "0-1");
  host.add_pmu("cpu_atom", 10, "cpus", "2-3");
  host.add_event("cpu_atom", "topdown-retiring", "event=0xc2");
  CHECK(describe_groups(host.plan_for("topdown-retiring")) ==
        "cpu_core:{slots,topdown-retiring} cpu_atom:topdown-retiring");
}

TEST_CASE("an event that no leader helps is left out, and gets no slots", "[names]") {
  TopdownHost host;
  host.kernel.refuse = [](const FakePerfKernel::Event& event, size_t) {
    return event.attr.config == 0x77 ? EINVAL : 0;
  };
  const PerfPlan plan = host.plan_for("{r1,r77}");
  CHECK(describe_groups(plan) == "cpu:r1");
  CHECK_THAT(describe_shortfalls(plan), has_text("r77: not supported here"));
}

}  // namespace cgmeter::test
