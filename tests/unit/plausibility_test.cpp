// How `check --measure` judges counts.
#include <algorithm>

#include "collectors/kernel/own_memory.h"
#include "config/named_groups.h"
#include "daemon/check/expectations.h"
#include "tests/support/catch.h"
#include "tests/support/temp_dir.h"
#include "tests/unit/modelled_core.h"

namespace cgmeter::test {
namespace {

const std::vector<ModelledCore> kModelledCores{
    {"GenuineIntel-6-55", "cpu", 2.5e9, 4, 3, 250, 2.1, 1, 0.5},    // Skylake
    {"GenuineIntel-6-6A", "cpu", 0.8e9, 5, 3, 90, 2, 1},            // Ice Lake, saving power
    {"GenuineIntel-6-8F", "cpu", 3.1e9, 6, 3.5, 420, 3, 1.1, 0.5},  // Sapphire Rapids
    {"GenuineIntel-6-AA", "cpu_core", 5.1e9, 6, 3, 700, 2, 1},      // Meteor Lake
    {"GenuineIntel-6-AA", "cpu_atom", 2.5e9, 6, 5, 400, 1.1, 0.7},
    {"GenuineIntel-6-AF", "cpu", 2.7e9, 6, 5, 380, 1.1, 0.7},          // Sierra Forest
    {"AuthenticAMD-23-31", "cpu", 3.3e9, 5, 3, 400, 1.5, 0.9},         // Zen 2
    {"AuthenticAMD-25-11", "cpu", 3.7e9, 6, 3, 420, 2, 0.8, 0.45},     // Zen 4
    {"AuthenticAMD-26-2", "cpu", 5.7e9, 8, 3, 500, 2.5, 0.5},          // Zen 5
    {"arm-41-D0C", "armv8_pmuv3_0", 2.5e9, 4, 4, 280, 1, 1},           // Neoverse N1
    {"arm-41-D40", "armv8_pmuv3_0", 2.6e9, 8, 2, 300, 1.2, 1, 0, 4},   // V1
    {"arm-41-D4F", "armv8_pmuv3_0", 2.8e9, 8, 2, 330, 1.2, 1, 0, 2},   // V2
    {"arm-41-D84", "armv8_pmuv3_0", 3.3e9, 10, 2, 400, 1.2, 1, 0, 2},  // V3
    {"arm-41-D08", "armv8_cortex_a72", 1.5e9, 3, 5, 220, 1, 1},        // with generic events only
};

CounterGroup core_event(const std::string& name, const std::string& pmu = "cpu") {
  return {pmu, PmuKind::core, {{name, {pmu, PmuKind::core, PERF_TYPE_RAW}}}};
}

/// Every built-in group, as it is counted on a modelled core.
struct ModelledCheck {
  explicit ModelledCheck(const ModelledCore& core) : counts(modelled_run(core)) {
    for (const NamedGroup& group : load_named_groups("")) {
      const auto variant = std::ranges::find_if(
          group.variants, [&](const auto& each) { return each.matches_cpu(core.cpu_id); });
      if (variant == group.variants.end()) continue;
      metrics.insert(metrics.end(), variant->metrics.begin(), variant->metrics.end());
      for (const EventSet& set : variant->events) {
        for (const EventSpec& event : set.events) {
          groups.push_back(
              core_event(event.name, event.pmu.starts_with("cpu_") ? event.pmu : core.pmu));
        }
      }
    }
  }

  std::vector<Finding> findings() const { return judge_counts(groups, metrics, {&counts, 1}); }

  /// Of the event or formula.
  Finding finding(const std::string& name) const {
    for (const Finding& each : findings()) {
      const std::string subject = " " + each.text.substr(0, each.text.find(": ")) + " ";
      if (subject.find(" " + name + " ") != std::string::npos) return each;
    }
    throw std::runtime_error("no finding for " + name);
  }

  CoreCounts counts;
  std::vector<CounterGroup> groups;
  std::vector<GroupMetric> metrics;
};

Finding judge_one(const CounterGroup& group, const BenchCounts& counts) {
  const CoreCounts core{"cpu", {{group.members.front().event, counts}}};
  return judge_counts({&group, 1}, {}, {&core, 1}).at(0);
}

}  // namespace

TEST_CASE("something is known of every built-in event and formula", "[measure]") {
  for (const NamedGroup& group : load_named_groups("")) {
    for (const NamedGroup::Variant& variant : group.variants) {
      for (const EventSet& set : variant.events) {
        for (const EventSpec& event : set.events) {
          CAPTURE(event.name);
          CHECK_FALSE(event_expectations(core_event(event.name).members.front()).empty());
        }
      }
      for (const GroupMetric& metric : variant.metrics) {
        CAPTURE(metric.name);
        CHECK_FALSE(metric_expectations(metric.name).empty());
      }
    }
  }
}

TEST_CASE("correct counts are plausible on each vendor's cores, and 0 is not", "[measure]") {
  for (const ModelledCore& core : kModelledCores) {
    CAPTURE(core.cpu_id, core.pmu);
    const ModelledCheck check(core);
    for (const Finding& finding : check.findings()) {
      CAPTURE(finding.text);
      CHECK((finding.level == Finding::ok ||
             finding.text.find("no workload is sure") != std::string::npos ||
             (core.pmu != "cpu" && finding.text.find("_x16") != std::string::npos)));
    }
    for (const CounterGroup& group : check.groups) {
      if (group.pmu != core.pmu) continue;
      const std::string& event = group.members.front().event;
      CAPTURE(event);
      BenchCounts counts = check.counts.events.at(event);
      const bool was_plausible = judge_one(core_event(event), counts).level == Finding::ok;
      for (auto& entry : counts) entry.second.count = 0;
      const Finding filtered = judge_one(core_event(event), counts);
      CHECK(filtered.level == (was_plausible ? Finding::failure : Finding::note));
      if (was_plausible) CHECK_THAT(filtered.remedy, has_text("a hypervisor filters it"));
    }
  }
}

TEST_CASE("an event that counts a similar one is implausible", "[measure]") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"instructions", "cycles"},
      {"instructions", "td_retired_ops"},
      {"instructions", "branches"},
      {"cycles", "instructions"},
      {"branches", "branch-misses"},
      {"branch-misses", "branches"},
      {"l1d_fills", "cache-references"},
      {"l2_fills", "l1d_fills"},
      {"llc_misses", "l1d_fills"},
      {"llc_misses", "dtlb_walks"},
      {"dtlb_walks", "itlb_walks"},
      {"dtlb_walks", "dtlb_load_walks"},
      {"dtlb_load_walks", "dtlb_walks"},
      {"itlb_walks", "branch-misses"},
      {"estimated_memory_writes", "dram_reads"},
      {"fp_single_x4", "fp_double_x2"},
      {"fp_double_x2", "fp_double_ops"},
      {"fp_ops", "fp_double_ops"},
      {"l2_miss_stall_cycles", "backend_stall_cycles"},
      {"frontend_stall_cycles", "cycles"},
      {"frontend_stall_slots", "backend_stall_slots"},
      {"cpu-migrations", "context-switches"}};
  for (const ModelledCore& core : kModelledCores) {
    const CoreCounts run = modelled_run(core);
    for (const auto& mistake : mistakes) {
      CAPTURE(core.cpu_id, mistake.first, mistake.second);
      const Finding finding = judge_one(core_event(mistake.first), run.events.at(mistake.second));
      CHECK(finding.level == Finding::failure);
      CHECK_FALSE(finding.remedy.empty());
    }
  }
}

TEST_CASE("a formula is judged by its value, whatever its events gave", "[measure]") {
  ModelledCheck check(kModelledCores.at(2));
  const auto with_formula = [&](const std::string& name, const std::string& formula) {
    std::ranges::find(check.metrics, name, &GroupMetric::name)->formula = Formula(formula);
    return check.finding(name);
  };
  CHECK(with_formula("branch_mpki", "branch-misses / instructions * 1e3").text ==
        "group branch, branch_mpki: plausible: 32.2 for random branches, expected 25 to 59.4");
  CHECK(with_formula("branch_mpki", "branch-misses / instructions").level == Finding::failure);
  CHECK(with_formula("memory_read_bytes_per_second", "dram_reads").level == Finding::failure);
  CHECK_THAT(
      with_formula("double_precision_flops", "fp_double_x1 + 2 * fp_double_x2 + 4 * fp_double_x4")
          .text,
      has_text("implausible: 0 for vectors of 8 doubles"));
  CHECK_THAT(with_formula("llc_miss_ratio", "llc_misses / remote_dram_reads").text,
             has_text("implausible: no value for loads from memory"));

  check.metrics.push_back({"mine", "own", Formula("branch-misses / branches")});
  CHECK(check.finding("own").level == Finding::note);
  CHECK_THAT(check.finding("own").text, has_text("nothing is known about this formula") &&
                                            has_text("0.332 for calls to many pages"));
}

TEST_CASE("a multiply-add that is counted as one operation is implausible", "[measure]") {
  ModelledCheck check(kModelledCores.at(7));
  check.counts.events.at("fp_ops").at(Bench::fused).count /= 2;
  CHECK_THAT(check.finding("fp_ops").text, has_text("implausible: 5,050 for fused multiply-adds"));
  CHECK(check.finding("flops").level == Finding::failure);
}

TEST_CASE("groups that ran at different speeds still give a formula's value", "[measure]") {
  ModelledCheck check(kModelledCores.at(2));
  for (auto& entry : check.counts.events.at("fp_double_x4")) entry.second.seconds *= 3;
  CHECK(check.finding("flops").level == Finding::ok);
}

TEST_CASE("each kind of core is judged by itself", "[measure]") {
  const CoreCounts big = modelled_run(kModelledCores.at(3));
  CoreCounts little = modelled_run(kModelledCores.at(4));
  little.events["instructions"] = little.events["cycles"];
  const std::vector<CounterGroup> groups{{"software", PmuKind::software, {{"page-faults", {}}}},
                                         core_event("instructions", "cpu_core"),
                                         core_event("instructions", "cpu_atom"),
                                         core_event("fp_ops", "cpu_core")};
  const std::vector<GroupMetric> metrics{{"flops", "flops", Formula("fp_ops")}};
  std::vector<std::string> verdicts;
  for (const Finding& finding : judge_counts(groups, metrics, std::vector{big, little})) {
    verdicts.push_back(
        finding.text.substr(0, finding.text.find(": ", finding.text.find(": ") + 1)));
  }
  CHECK(verdicts ==
        std::vector<std::string>{
            "page-faults: plausible", "instructions (cpu_core): plausible",
            "fp_ops (cpu_core): plausible", "group flops, flops (cpu_core): plausible",
            "instructions (cpu_atom): implausible",
            "group flops, flops (cpu_atom): its events are not counted on these cores"});
}

TEST_CASE("an event is recognised by its name, or by a generic encoding", "[measure]") {
  const BenchCounts counts = modelled_run(kModelledCores.front()).events.at("instructions");
  for (const char* name : {"Instructions", "cpu/instructions/", "cpu_core/inst_retired/u",
                           "INST_RETIRED:ANY_P", "inst_retired.any:uH", "arm_n1::INST_RETIRED"}) {
    CAPTURE(name);
    CHECK(judge_one(core_event(name), counts).level == Finding::ok);
  }
  CounterGroup generic = core_event("retired");
  generic.members.front().encoding.type = PERF_TYPE_HARDWARE;
  generic.members.front().encoding.config[0] = PERF_COUNT_HW_INSTRUCTIONS | uint64_t{8} << 32U;
  CHECK(judge_one(generic, counts).level == Finding::ok);

  CounterGroup uncore = core_event("instructions");
  uncore.members.front().encoding.kind = PmuKind::uncore;
  CounterGroup guests = core_event("instructions");
  guests.members.front().encoding.exclude_host = true;
  for (const CounterGroup& unknown : {core_event("retired"), core_event("r00c0"), core_event("a//"),
                                      core_event("INST_RETIRED:ANY_P:c=1"), uncore, guests}) {
    const Finding finding = judge_one(unknown, counts);
    CHECK(finding.level == Finding::note);
    CHECK_THAT(finding.text,
               has_text("nothing is known") && has_text("30,060,000 for page faults"));
  }
}

TEST_CASE("an event must count in its modes, and in no other", "[measure]") {
  const auto counts = [](double for_a_round, double for_a_fault) {
    return BenchCounts{{Bench::additions, {for_a_round * 1000, 1000, 1}},
                       {Bench::page_faults, {for_a_fault * 1000, 1000, 1}}};
  };
  CounterGroup user = core_event("instructions:u");
  user.members.front().encoding.exclude_kernel = true;
  CounterGroup kernel = core_event("instructions:k");
  kernel.members.front().encoding.exclude_user = true;
  CHECK(judge_one(user, counts(16, 16)).level == Finding::ok);
  CHECK(judge_one(user, counts(0.02, 3000)).level == Finding::failure);
  CHECK(judge_one(kernel, counts(0.02, 3000)).level == Finding::ok);
  CHECK(judge_one(kernel, counts(16, 3016)).level == Finding::failure);
  CHECK(judge_one(kernel, counts(0, 0)).level == Finding::failure);
  CHECK(judge_one(core_event("instructions"), counts(16, 16)).level == Finding::failure);
}

TEST_CASE("an event is not plausible just for staying low", "[measure]") {
  const Finding finding = judge_one(core_event("llc_misses"), {{Bench::l1_hits, {3, 1000, 1}}});
  CHECK(finding.level == Finding::note);
  CHECK(finding.text ==
        "llc_misses: not judged, as the workload that raises it did not run: 3 for L1 hits, "
        "expected at most 50");
}

TEST_CASE("the room for a workload is the least that a limit leaves", "[measure]") {
  const TempDir root({{"v2", "0::/pod/container\n"},
                      {"fs/pod/memory.max", "1000\n"},
                      {"fs/pod/memory.current", "900\n"},
                      {"fs/pod/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n"},
                      {"fs/pod/container/memory.max", "max\n"},
                      {"fs/pod/container/memory.current", "10\n"},
                      {"v1", "4:memory:/docker/abc\n0::/\n"},
                      {"fs/memory/memory.limit_in_bytes", "500\n"},
                      {"fs/memory/memory.usage_in_bytes", "450\n"},
                      {"unlimited", "0::/\n"}});
  CHECK(read_own_memory(root / "v2", root / "fs").value().room == 400);
  CHECK(read_own_memory(root / "v2", root / "fs").value().limit == 1000);
  CHECK(read_own_memory(root / "v1", root / "fs").value().room ==
        50);  // the mount's top is the container
  CHECK_FALSE(read_own_memory(root / "unlimited", root / "fs"));
  root.write("fs/pod/container/memory.max", "5\n");
  CHECK(read_own_memory(root / "v2", root / "fs").value().room == 0);
}

}  // namespace cgmeter::test
