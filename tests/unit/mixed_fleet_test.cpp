// One setting on hosts that differ: what a host lacks, and the two kinds of core of a hybrid CPU.
#include "collectors/perf/names/vendor_tables.h"

// Must follow <linux/perf_event.h>.
#include <perfmon/pfmlib.h>

#include <cstdlib>

#include "base/text.h"
#include "collectors/perf/names/vendor_events.h"
#include "tests/support/catch.h"
#include "tests/support/planning_host.h"

namespace cgmeter::test {
namespace {

struct FleetHost : PlanningHost {
  FleetHost() {
    add_pmu("cpu", 4);
    add_event("cpu", "mem-loads", "event=0xcd,umask=1");
    add_pmu("uncore_imc_0", 12, "cpumask", "0");
    kernel.refuse = [](const FakePerfKernel::Event& event, size_t size) {
      return size > 3 || event.attr.config == 0x77 ? EINVAL : 0;
    };
  }
};

/// Makes libpfm take this CPU for another of its architecture.
class ForcedTable {
 public:
  explicit ForcedTable(const char* table) {
    static_cast<void>(is_vendor_event("cycles"));  // cgmeter initialises libpfm only once
    ::setenv("LIBPFM_FORCE_PMU", table, 1);        // NOLINT(concurrency-mt-unsafe)
    restart();
  }
  ForcedTable(const ForcedTable&) = delete;
  ForcedTable& operator=(const ForcedTable&) = delete;
  ~ForcedTable() {
    ::unsetenv("LIBPFM_FORCE_PMU");  // NOLINT(concurrency-mt-unsafe)
    restart();
  }

 private:
  static void restart() {
    ::pfm_terminate();
    ::pfm_initialize();
  }
};

/// Each member as "PMU:type:config".
std::string describe_codes(const PerfPlan& plan) {
  std::vector<std::string> codes;
  for (const CounterGroup& group : plan.groups) {
    for (const CounterGroup::Member& member : group.members) {
      codes.push_back(
          fmt::format("{}:{}:{:x}", group.pmu, member.encoding.type, member.encoding.config[0]));
    }
  }
  return join(codes, " ");
}

struct IntelHybrid : PlanningHost {
  IntelHybrid() {
    add_pmu("cpu_core", 4, "cpus", "0-1");
    add_pmu("cpu_atom", 10, "cpus", "2-3");
  }
};

}  // namespace

TEST_CASE_METHOD(FleetHost, "what this host lacks is a warning at a start or reload", "[names]") {
  const auto [events, warning] = GENERATE(table<std::string, std::string>({
      {"other_vendors.event", "other_vendors.event: unknown on this host; `cgmeter events`"},
      {"OTHER_VENDORS:MASK:u", "unknown on this host; `cgmeter events`"},
      {"other_table::EVENT", "unknown on this host"},
      {"PERF_COUNT_HW_CACHE_L1I:WRITE", "invalid event attribute for this CPU"},
      {"mem-lods", "unknown on this host; did you mean 'mem-loads'?"},
      {"cpu/mem-stores/", "cpu has no event or term 'mem-stores'"},
      {"cpu/event=1,umsk=1/", "did you mean 'umask'?"},
      {"cpu/umask=0x100/", "does not fit its 8 bits"},
      {"power/energy-pkg/", "this host has no PMU 'power'"},
      {"cpu_atom/event=1/", "this host has no PMU 'cpu_atom'"},
      {"uncore_imc/event=1/u", "an uncore event can't have :u"},
      {"{r1,uncore_imc/event=1/}", "can't share a group"},
      {"{r1,r2,r3,r4}", "{r1,r2,r3,r4}: the group needs more counters"},
      {"r77", "r77: not supported here"},
  }));
  CAPTURE(events);
  const PerfPlan first = plan_for("cs," + events);
  CHECK(describe_groups(first) == "software:cs");
  CHECK_THAT(describe_shortfalls(first), has_text(warning));
  reload({"--perf.events=faults," + events});
  CHECK(describe_groups(plan()) == "software:faults");
}

TEST_CASE_METHOD(FleetHost, "a reload may give a name a meaning that the host lacks", "[names]") {
  const std::string terms = GENERATE("event=0x77", "event=1,frontend=1");
  plan_for("cs,cpu/event=1,name=x/");
  reload({"--perf.events=cs,cpu/" + terms + ",name=x/"});
  CHECK(describe_groups(plan()) == "software:cs");
}

TEST_CASE("a mistyped generic name is an error on any host", "[names]") {
  const auto [typed, meant] = GENERATE(table<std::string, std::string>({
      {"instrucions", "instructions"},
      {"context-switchs:u", "context-switches"},
      {"page_faults", "page-faults"},
      {"{cs,cylces}", "cycles"},
      {"L1_dcache_load_misses", "L1-dcache-load-misses"},
      {"cpu/branch-mises/", "branch-misses"},
  }));
  CHECK_THROWS_WITH(FleetHost().plan_for(typed), has_text("did you mean '" + meant + "'?"));
  CHECK_THROWS_AS(PlanningHost().plan_for(typed), BadInput);
}

TEST_CASE_METHOD(FleetHost, "vendors' names that resemble generic ones are no errors", "[names]") {
  CHECK(plan_for("cpu_cycles,BUS_CYCLES,cnt_cycles,cycles-t,tsc,DTLB_LOAD_MISSES,ICACHE_MISSES,"
                 "dtlb_load_misses.walk_completed,cpu/cpu_cycles/")
            .events.size() == 9);
}

TEST_CASE_METHOD(FleetHost, "a variant that needs what the host lacks is passed over", "[names]") {
  std::vector<std::string> many;
  many.reserve(kMaxEvents);
  for (size_t i = 0; i < kMaxEvents; ++i) many.push_back(fmt::format("r1{:02}", i));
  root.write("groups/mine.json", R"({"variants": [{"events": "other_vendors.event"},
      {"events": "cpu/frontend=1/"}, {"events": "cpu/cmask=999/"}, {"events": "block:*"},
      {"events": ")" + join(many, ",") +
                                     R"("}, {"events": "r5"}]})");
  const PerfPlan mine =
      plan_for("cs", {"--perf.groups=mine", "--perf.groups-dir=" + root / "groups"});
  CHECK(describe_groups(mine) == "software:cs cpu:r5");
  CHECK(mine.events.size() == 2);
  CHECK_THROWS_WITH(plan_for("cs," + join(many, ",")), has_text("more than the limit of 64"));
}

TEST_CASE_METHOD(FleetHost, "memory-bandwidth starts where sysfs lacks offcore_rsp", "[names]") {
  root.write("proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 143\n");
  root.remove("sys/bus/event_source/devices/cpu/format/offcore_rsp");
  CHECK_FALSE(plan_for("cs", {"--perf.groups=memory-bandwidth"}).metrics.empty());
}

TEST_CASE_METHOD(FleetHost, "a cAdvisor file for another CPU gives what it can", "[names]") {
  start({"-perf_events_config", root.write("perf.json", R"({
    "core": {"events": ["context-switches", ["cycles", "other_vendors.event"], "absent"],
             "custom_events": [{"name": "absent", "type": 40, "config": ["1"]}]},
    "uncore": {"events": ["uncore_imc/unc_other.rd", "uncore_ubox/UNC_OTHER", "unc_bare", "moved"],
               "custom_events": [{"name": "moved", "type": 4, "config": ["1"]}]}})")});
  CHECK(describe_groups(plan()) == "software:context-switches cpu:cycles");
  CHECK(plan().shortfalls.size() == 6);
}

TEST_CASE_METHOD(IntelHybrid, "codes go to the core PMUs that they name", "[names]") {
  CHECK(describe_codes(plan_for("r5")) == "cpu_atom:10:5 cpu_core:4:5");
  root.write("sys/bus/event_source/devices/cpu_core/format/frontend", "config1:0-23");
  CHECK(describe_codes(plan_for("cpu/event=0xc6,frontend=1/")) == "cpu_core:4:c6");
  start({"-perf_events_config", root.write("perf.json", R"({"core": {
    "events": ["raw", "atom", "generic"],
    "custom_events": [{"name": "raw", "type": 4, "config": ["0xd1"]},
                      {"name": "atom", "type": 10, "config": ["0xd2"]},
                      {"name": "generic", "type": 0, "config": ["0xa00000001"]}]}})")});
  CHECK(describe_codes(plan()) == "cpu_core:4:d1 cpu_atom:10:d2 cpu_atom:0:a00000001");
  CHECK(describe_codes(plan_for("PERF_COUNT_HW_INSTRUCTIONS")) ==
        "cpu_atom:0:a00000001 cpu_core:0:400000001");
}

TEST_CASE("each of libpfm's tables belongs to one kind of core", "[names]") {
  const Pmu core{"cpu_core", "", 4};
  const Pmu atom{"cpu_atom", "", 10};
  CHECK((is_table_of(core, "adl_glc", 4) && !is_table_of(atom, "adl_glc", 4)));
  for (const uint32_t type : {10U, 4U}) {  // 4 where libpfm can't see /sys
    CHECK((is_table_of(atom, "adl_grt", type) && !is_table_of(core, "adl_grt", type)));
  }
  CHECK((is_table_of(core, "ix86arch", 4) && is_table_of(atom, "ix86arch", 4)));
  const Pmu numbered{.name = "armv8_pmuv3_1", .midr = 0x410fd034};
  CHECK((is_table_of(numbered, "arm_ac53", 4) && !is_table_of(numbered, "arm_ac57", 4)));
  CHECK(is_table_of({"armv8_cortex_a57"}, "arm_ac57", 4));
}

#ifdef __x86_64__

TEST_CASE_METHOD(IntelHybrid, "a P-core's event is not opened on E-cores", "[names]") {
  const ForcedTable table("icl");
  CHECK(describe_codes(plan_for("mem_load_retired.l3_hit")) == "cpu_core:4:4d1");
  CHECK(describe_codes(plan_for("icl::MEM_LOAD_RETIRED:L3_HIT:u")) == "cpu_core:4:4d1");
}

TEST_CASE_METHOD(FleetHost, "libpfm keeps the letters that it knows for an event", "[names]") {
  const ForcedTable table("snb");
  CHECK(describe_codes(plan_for("L2_LINES_IN:S,L2_LINES_IN:I:u")) == "cpu:4:2f1 cpu:4:1f1");
  const PerfPlan edge = plan_for("UOPS_ISSUED:ANY:c=1:e:H:D");
  CHECK(describe_codes(edge) == "cpu:4:104010e");
  CHECK((edge.groups.at(0).pinned && !edge.groups.at(0).exclusive));
  CHECK(edge.groups.at(0).members.at(0).encoding.exclude_guest);
  CHECK_THAT(describe_shortfalls(plan_for("uops_issued:anny")),
             has_text("did you mean 'UOPS_ISSUED:ANY'?"));
}

#elif defined(__aarch64__)

TEST_CASE_METHOD(PlanningHost, "big and LITTLE cores each use their own table", "[names]") {
  const ForcedTable table("arm_ac57");
  add_pmu("armv8_cortex_a57", 8, "cpus", "0");
  add_pmu("armv8_pmuv3_1", 9, "cpus", "1-2");
  root.write("sys/devices/system/cpu/cpu1/regs/identification/midr_el1", "0x00000000410fd034\n");
  add_pmu("armv8_unknown", 10, "cpus", "3");
  CHECK(describe_codes(plan_for("INST_RETIRED:u=1")) == "armv8_cortex_a57:8:8 armv8_pmuv3_1:9:8");
  CHECK(plan().groups.at(1).members.at(0).encoding.exclude_kernel);
  CHECK(describe_codes(plan_for("arm_ac57::INST_RETIRED")) == "armv8_cortex_a57:8:8");
  CHECK(describe_codes(plan_for("L1D_READ_ACCESS")) == "armv8_cortex_a57:8:40");
  CHECK(describe_codes(plan_for("LD_RETIRED")) == "armv8_pmuv3_1:9:6");
}

#endif

}  // namespace cgmeter::test
