// The built-in group `topdown`. The encodings are those of the named events in the vendors' files,
// and the expected shares come from the vendors' own formulas (docs/reference/groups.md has the
// sources).

#include <algorithm>

#include "base/text.h"
#include "config/named_groups.h"
#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::topdown_test {
namespace {

using Cpuinfos = std::vector<std::string>;
using Shares = std::map<std::string, double>;  // by metric, without "topdown_"
using Configs = std::vector<std::vector<uint64_t>>;

struct CountedEvent {
  uint64_t config;
  double millions;
};
using CountedSets = std::vector<std::vector<CountedEvent>>;

struct TopdownCore {
  Cpuinfos models;
  size_t free_counters;  // beside the NMI watchdog
  CountedSets sets;
  Shares shares;
};

Cpuinfos x86_models(const std::string& vendor, int family, const std::vector<int>& models) {
  Cpuinfos cpuinfos;
  cpuinfos.reserve(models.size());
  for (const int model : models) {
    cpuinfos.push_back(
        fmt::format("vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\n", vendor, family, model));
  }
  return cpuinfos;
}

Cpuinfos intel(const std::vector<int>& models) {
  return x86_models("GenuineIntel", 6, models);
}

Cpuinfos amd(int family, const std::vector<int>& models) {
  return x86_models("AuthenticAMD", family, models);
}

std::string arm(int implementer, int part, int variant, int revision) {
  return fmt::format(
      "CPU implementer\t: {:#x}\nCPU architecture: 8\nCPU variant\t: {:#x}\nCPU part\t: {:#x}\n"
      "CPU revision\t: {}\n",
      implementer, variant, part, revision);
}

// Each core's counts are of one second at 3 GHz, in which its categories add up to all slots.

std::vector<TopdownCore> intel_p_cores() {
  return {
      // Ice Lake
      {intel({0x6A, 0x6C, 0x7D, 0x7E, 0x8C, 0x8D, 0xA7}),
       7,
       {{{0x01a4, 15000},    // TOPDOWN.SLOTS_P
         {0x019c, 3900},     // IDQ_UOPS_NOT_DELIVERED.CORE
         {0x100d, 150},      // INT_MISC.UOP_DROPPING
         {0x02a4, 5400},     // TOPDOWN.BACKEND_BOUND_SLOTS
         {0x02c2, 4200},     // UOPS_RETIRED.SLOTS
         {0x104010d, 24}},   // INT_MISC.CLEARS_COUNT
        {{0x01a4, 15000},    // TOPDOWN.SLOTS_P
         {0x500019c, 510},   // IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE
         {0x00c5, 18},       // BR_MISP_RETIRED.ALL_BRANCHES
         {0x10401c3, 2}},    // MACHINE_CLEARS.COUNT
        {{0x40004a3, 1200},  // CYCLE_ACTIVITY.STALLS_TOTAL
         {0x140014a3, 950},  // CYCLE_ACTIVITY.STALLS_MEM_ANY
         {0x20040a6, 70},    // EXE_ACTIVITY.BOUND_ON_STORES
         {0x02a6, 420},      // EXE_ACTIVITY.1_PORTS_UTIL
         {0x04a6, 380}}},    // EXE_ACTIVITY.2_PORTS_UTIL
       {{"frontend_bound", 0.25},
        {"fetch_latency", 0.16},
        {"fetch_bandwidth", 0.09},
        {"bad_speculation", 0.102},
        {"branch_mispredicts", 0.0918},
        {"machine_clears", 0.0102},
        {"backend_bound", 0.368},
        {"memory_bound", 0.208951},
        {"core_bound", 0.159049},
        {"retiring", 0.28}}},
      // Sapphire to Granite Rapids
      {intel({0x8F, 0xCF, 0xAD, 0xAE}),
       7,
       {{{0x01a4, 18000},   // TOPDOWN.SLOTS_P
         {0x019c, 4500},    // IDQ_BUBBLES.CORE
         {0x10ad, 180},     // INT_MISC.UOP_DROPPING
         {0x02a4, 7560},    // TOPDOWN.BACKEND_BOUND_SLOTS
         {0x02c2, 4680}},   // UOPS_RETIRED.SLOTS
        {{0x01a4, 18000},   // TOPDOWN.SLOTS_P
         {0x600019c, 480},  // IDQ_BUBBLES.CYCLES_0_UOPS_DELIV.CORE
         {0x10a4, 5580},    // TOPDOWN.MEMORY_BOUND_SLOTS
         {0x08a4, 1170},    // TOPDOWN.BR_MISPREDICT_SLOTS
         {0x01c2, 540}}},   // UOPS_RETIRED.HEAVY
       {{"frontend_bound", 0.24},
        {"fetch_latency", 0.15},
        {"fetch_bandwidth", 0.09},
        {"bad_speculation", 0.08},
        {"branch_mispredicts", 0.065},
        {"machine_clears", 0.015},
        {"backend_bound", 0.42},
        {"memory_bound", 0.31},
        {"core_bound", 0.11},
        {"retiring", 0.26},
        {"light_operations", 0.23},
        {"heavy_operations", 0.03}}},
  };
}

std::vector<TopdownCore> intel_e_cores() {
  return {
      // Sierra Forest
      {intel({0xAF, 0xB6}),
       7,
       {{{0x0071, 4860},    // TOPDOWN_FE_BOUND.ALL_P
         {0x0074, 6660},    // TOPDOWN_BE_BOUND.ALL_P
         {0x0072, 5040},    // TOPDOWN_RETIRING.ALL_P
         {0x0073, 1440},    // TOPDOWN_BAD_SPECULATION.ALL_P
         {0x7271, 3060},    // TOPDOWN_FE_BOUND.FRONTEND_LATENCY
         {0x0473, 1260}}},  // TOPDOWN_BAD_SPECULATION.MISPREDICT
       {{"frontend_bound", 0.27},
        {"fetch_latency", 0.17},
        {"fetch_bandwidth", 0.1},
        {"bad_speculation", 0.08},
        {"branch_mispredicts", 0.07},
        {"machine_clears", 0.01},
        {"backend_bound", 0.37},
        {"retiring", 0.28}}},
      // Clearwater Forest
      {intel({0xDD}),
       7,
       {{{0x019c, 4860},    // TOPDOWN_FE_BOUND.ALL_P
         {0x02a4, 6660},    // TOPDOWN_BE_BOUND.ALL_P
         {0x02c2, 5040},    // TOPDOWN_RETIRING.ALL_P
         {0x0073, 1440},    // TOPDOWN_BAD_SPECULATION.ALL_P
         {0x7271, 3060},    // TOPDOWN_FE_BOUND.FRONTEND_LATENCY
         {0x0473, 1260}}},  // TOPDOWN_BAD_SPECULATION.MISPREDICT
       {{"frontend_bound", 0.27},
        {"fetch_latency", 0.17},
        {"fetch_bandwidth", 0.1},
        {"bad_speculation", 0.08},
        {"branch_mispredicts", 0.07},
        {"machine_clears", 0.01},
        {"backend_bound", 0.37},
        {"retiring", 0.28}}},
      // Alder Lake-N, whose watchdog has a fixed counter
      {intel({0xBE}),
       6,
       {{{0x0071, 4860},    // TOPDOWN_FE_BOUND.ALL
         {0x0074, 6660},    // TOPDOWN_BE_BOUND.ALL
         {0x00c2, 5040},    // TOPDOWN_RETIRING.ALL
         {0x0073, 1440},    // TOPDOWN_BAD_SPECULATION.ALL
         {0x7271, 3060},    // TOPDOWN_FE_BOUND.FRONTEND_LATENCY
         {0x0473, 1260}}},  // TOPDOWN_BAD_SPECULATION.MISPREDICT
       {{"frontend_bound", 0.27},
        {"fetch_latency", 0.17},
        {"fetch_bandwidth", 0.1},
        {"bad_speculation", 0.08},
        {"branch_mispredicts", 0.07},
        {"machine_clears", 0.01},
        {"backend_bound", 0.37},
        {"retiring", 0.28}}},
  };
}

std::vector<TopdownCore> zen_cores() {
  return {
      // Zen 4
      {amd(25, {0x11, 0x18, 0x61, 0x74, 0xA0}),
       5,
       {{{0x1000001a0, 4140},  // no_ops_from_frontend
         {0x100001ea0, 5580},  // backend_stalls
         {0x1000060a0, 3060},  // smt_contention
         {0x07aa, 5220},       // de_src_op_disp.all
         {0x00c1, 4320}},      // ex_ret_ops
        {{0x0076, 3000},       // ls_not_halted_cyc
         {0x1060001a0, 480},   // no_ops_from_frontend, cmask 6
         {0x1000000c2, 360}},  // ex_ret_ucode_ops
        {{0x02d6, 1600},       // ex_no_retire.not_complete
         {0xa2d6, 1240},       // ex_no_retire.load_not_complete
         {0x00c3, 19},         // ex_ret_brn_misp
         {0x0096, 1}}},        // resyncs_or_nc_redirects
       {{"frontend_bound", 0.23},
        {"bad_speculation", 0.05},
        {"backend_bound", 0.31},
        {"smt_contention", 0.17},
        {"retiring", 0.24},
        {"fetch_latency", 0.16},
        {"fetch_bandwidth", 0.07},
        {"branch_mispredicts", 0.0475},
        {"machine_clears", 0.0025},
        {"memory_bound", 0.24025},
        {"core_bound", 0.06975},
        {"fastpath", 0.22},
        {"microcode", 0.02}}},
      // Zen 5 and 6
      {amd(26, {0x2, 0x11, 0x24, 0x44, 0x50}),
       5,
       {{{0x1000001a0, 5520},  // no_ops_from_frontend
         {0x100001ea0, 7440},  // backend_stalls
         {0x1000060a0, 4080},  // smt_contention
         {0x07aa, 6960},       // de_src_op_disp.all
         {0x00c1, 5760}},      // ex_ret_ops
        {{0x0076, 3000},       // ls_not_halted_cyc
         {0x1080001a0, 480},   // no_ops_from_frontend, cmask 8
         {0x1000000c2, 360}},  // ex_ret_ucode_ops
        {{0x02d6, 1600},       // ex_no_retire.not_complete
         {0xa2d6, 1240},       // ex_no_retire.load_not_complete
         {0x00c3, 19},         // ex_ret_brn_misp
         {0x019f, 1}}},        // bp_redirects.resync
       {{"frontend_bound", 0.23},
        {"bad_speculation", 0.05},
        {"backend_bound", 0.31},
        {"smt_contention", 0.17},
        {"retiring", 0.24},
        {"fetch_latency", 0.16},
        {"fetch_bandwidth", 0.07},
        {"branch_mispredicts", 0.0475},
        {"machine_clears", 0.0025},
        {"memory_bound", 0.24025},
        {"core_bound", 0.06975},
        {"fastpath", 0.225},
        {"microcode", 0.015}}},
  };
}

std::vector<TopdownCore> neoverse_level_1_cores() {
  return {
      // Neoverse N2 with the erratum
      {{arm(0x41, 0xD49, 0, 0), arm(0x41, 0xD49, 0, 2), arm(0x6D, 0xD49, 0, 0)},
       5,
       {{{0x0011, 3000},    // CPU_CYCLES
         {0x003e, 6900},    // STALL_SLOT_FRONTEND
         {0x003d, 6600},    // STALL_SLOT_BACKEND
         {0x0010, 18}},     // BR_MIS_PRED
        {{0x003a, 4050},    // OP_RETIRED
         {0x003b, 4500}}},  // OP_SPEC
       {{"frontend_bound", 0.254},
        {"backend_bound", 0.422},
        {"retiring", 0.27},
        {"bad_speculation", 0.054}}},
      // Neoverse N2
      {{arm(0x41, 0xD49, 0, 3), arm(0x41, 0xD49, 1, 0), arm(0x6D, 0xD49, 0, 3)},
       5,
       {{{0x0011, 3000},    // CPU_CYCLES
         {0x003e, 3900},    // STALL_SLOT_FRONTEND
         {0x003d, 6600},    // STALL_SLOT_BACKEND
         {0x0010, 18}},     // BR_MIS_PRED
        {{0x003a, 4050},    // OP_RETIRED
         {0x003b, 4500}}},  // OP_SPEC
       {{"frontend_bound", 0.254},
        {"backend_bound", 0.422},
        {"retiring", 0.27},
        {"bad_speculation", 0.054}}},
      // Neoverse V1
      {{arm(0x41, 0xD40, 1, 1)},
       5,
       {{{0x0011, 3000},    // CPU_CYCLES
         {0x003e, 6240},    // STALL_SLOT_FRONTEND
         {0x003d, 10560},   // STALL_SLOT_BACKEND
         {0x0010, 18}},     // BR_MIS_PRED
        {{0x003a, 4050},    // OP_RETIRED
         {0x003b, 4500}}},  // OP_SPEC
       {{"frontend_bound", 0.236},
        {"backend_bound", 0.44},
        {"retiring", 0.27},
        {"bad_speculation", 0.054}}},
      // Neoverse V2
      {{arm(0x41, 0xD4F, 0, 0), arm(0x41, 0xD4F, 0, 1)},
       5,
       {{{0x0011, 3000},    // CPU_CYCLES
         {0x003e, 6240},    // STALL_SLOT_FRONTEND
         {0x003d, 10560},   // STALL_SLOT_BACKEND
         {0x0010, 18}},     // BR_MIS_PRED
        {{0x003a, 4050},    // OP_RETIRED
         {0x003b, 4500}}},  // OP_SPEC
       {{"frontend_bound", 0.254},
        {"backend_bound", 0.422},
        {"retiring", 0.27},
        {"bad_speculation", 0.054}}},
  };
}

std::vector<TopdownCore> neoverse_level_2_cores() {
  return {
      // Neoverse N3
      {{arm(0x41, 0xD8E, 0, 0)},
       5,
       {{{0x0011, 3000},   // CPU_CYCLES
         {0x003e, 3900},   // STALL_SLOT_FRONTEND
         {0x003d, 6600},   // STALL_SLOT_BACKEND
         {0x8162, 150}},   // STALL_FRONTEND_FLUSH
        {{0x003a, 4050},   // OP_RETIRED
         {0x003b, 4500}},  // OP_SPEC
        {{0x0023, 600},    // STALL_FRONTEND
         {0x8158, 330},    // STALL_FRONTEND_MEMBOUND
         {0x0024, 1100},   // STALL_BACKEND
         {0x8164, 825}}},  // STALL_BACKEND_MEMBOUND
       {{"frontend_bound", 0.21},
        {"backend_bound", 0.44},
        {"retiring", 0.27},
        {"bad_speculation", 0.08},
        {"fetch_memory_bound", 0.1155},
        {"fetch_core_bound", 0.0945},
        {"memory_bound", 0.33},
        {"core_bound", 0.11}}},
      // Neoverse V3
      {{arm(0x41, 0xD84, 0, 1), arm(0x41, 0xD83, 0, 0)},
       5,
       {{{0x0011, 3000},   // CPU_CYCLES
         {0x003e, 7800},   // STALL_SLOT_FRONTEND
         {0x003d, 13200},  // STALL_SLOT_BACKEND
         {0x8162, 150}},   // STALL_FRONTEND_FLUSH
        {{0x003a, 4050},   // OP_RETIRED
         {0x003b, 4500}},  // OP_SPEC
        {{0x0023, 600},    // STALL_FRONTEND
         {0x8158, 330},    // STALL_FRONTEND_MEMBOUND
         {0x0024, 1100},   // STALL_BACKEND
         {0x8164, 825}}},  // STALL_BACKEND_MEMBOUND
       {{"frontend_bound", 0.21},
        {"backend_bound", 0.44},
        {"retiring", 0.27},
        {"bad_speculation", 0.08},
        {"fetch_memory_bound", 0.1155},
        {"fetch_core_bound", 0.0945},
        {"memory_bound", 0.33},
        {"core_bound", 0.11}}},
  };
}

std::vector<TopdownCore> topdown_cores() {
  std::vector<TopdownCore> all;
  for (const auto& cores : {intel_p_cores(), intel_e_cores(), zen_cores(), neoverse_level_1_cores(),
                            neoverse_level_2_cores()}) {
    all.insert(all.end(), cores.begin(), cores.end());
  }
  return all;
}

/// A machine whose CPU n has the nth of `pmus`, with a cgroup /a.
class TopdownHost {
 public:
  TopdownHost(const std::string& cpuinfo, size_t free_counters,
              const std::vector<std::string>& pmus = {"cpu"})
      : machine(1, 1, static_cast<int>(pmus.size())) {
    machine.root.write("proc/cpuinfo", cpuinfo);
    for (size_t i = 0; i < pmus.size(); ++i) {
      machine.add_pmu(pmus[i], 8 + static_cast<int>(i), "cpus", std::to_string(i));
      const std::string format = "sys/bus/event_source/devices/" + pmus[i] + "/format/";
      machine.root.write(format + "edge", "config:18\n");
      if (cpuinfo.starts_with("CPU")) machine.root.write(format + "event", "config:0-15\n");
    }
    machine.kernel.refuse = [=](const test::FakePerfKernel::Event& event, size_t size) {
      return event.attr.type != PERF_TYPE_SOFTWARE && size > free_counters ? EINVAL : 0;
    };
    machine.make("/a");
  }

  void start(const std::string& groups = "topdown") {
    machine.start({"--perf.groups=" + groups});
    machine.scrape();
  }

  /// Counts for a second in /a. Fails unless each set is open there as a group, in that order.
  void count(const CountedSets& sets, int cpu = 0) {
    for (const auto& set : sets) {
      const std::vector<test::FakePerfKernel::Event*> group = open_group(set, cpu);
      REQUIRE(group.size() == set.size());
      for (size_t i = 0; i < set.size(); ++i) {
        group[i]->count += {static_cast<uint64_t>(set[i].millions * 1e6), kSecond, kSecond};
      }
    }
  }

  Shares shares() {
    Shares found;
    for (const test::Series& series : machine.scrape().select(
             "container_perf_group_metric", {{"id", "/a"}, {"group", "topdown"}})) {
      found[series.labels.at("metric").substr(std::string_view("topdown_").size())] = series.value;
    }
    return found;
  }

  test::FakeMachine machine;

 private:
  static constexpr uint64_t kSecond = 1'000'000'000;

  std::vector<test::FakePerfKernel::Event*> open_group(const std::vector<CountedEvent>& set,
                                                       int cpu) const {
    for (const auto& leader : machine.kernel.history()) {
      if (!leader->cgroup.ends_with("/a") || leader->cpu != cpu) continue;
      if (leader->attr.type != 8 + static_cast<uint32_t>(cpu)) continue;
      std::vector<test::FakePerfKernel::Event*> group{leader.get()};
      for (const auto& sibling : leader->siblings) group.push_back(sibling.get());
      const auto same = [](const auto* open, const CountedEvent& wanted) {
        return open->attr.config == wanted.config;
      };
      if (std::ranges::equal(group, set, same)) return group;
    }
    return {};
  }
};

void check_shares(Shares found, const Shares& expected) {
  CHECK(found.size() == expected.size());
  for (const auto& entry : expected) {
    CAPTURE(entry.first);
    CHECK(found[entry.first] == Approx(entry.second).margin(1e-6));
  }
}

double level_1_sum(Shares shares) {
  return shares["frontend_bound"] + shares["backend_bound"] + shares["retiring"] +
         shares["bad_speculation"] + shares["smt_contention"];
}

}  // namespace

TEST_CASE("topdown opens the vendor's events and gives the vendor's shares", "[topdown][long]") {
  for (const TopdownCore& core : topdown_cores()) {
    for (const std::string& cpuinfo : core.models) {
      CAPTURE(cpu_id(cpuinfo));
      TopdownHost host(cpuinfo, core.free_counters);
      host.start();
      host.count(core.sets);
      const Shares shares = host.shares();
      check_shares(shares, core.shares);
      CHECK(level_1_sum(shares) == Approx(1));

      const PerfPlan plan = host.machine.perf_status().plan;
      size_t events = 0;
      for (const auto& set : core.sets) events += set.size();
      CHECK(plan.events.size() == events + 6);  // and the default ones
    }
  }
}

TEST_CASE("topdown keeps its sets whole beside all other groups", "[topdown][long]") {
  std::vector<std::string> all;
  for (const NamedGroup& group : load_named_groups("")) all.push_back(group.name);
  for (const TopdownCore& core : topdown_cores()) {
    CAPTURE(cpu_id(core.models.front()));
    TopdownHost host(core.models.front(), core.free_counters);
    host.start(join(all, ","));
    host.count(core.sets);
    check_shares(host.shares(), core.shares);
  }
}

TEST_CASE("topdown's shares don't depend on how each set was scaled", "[topdown]") {
  for (TopdownCore core : topdown_cores()) {
    CAPTURE(cpu_id(core.models.front()));
    for (size_t i = 0; i < core.sets.size(); ++i) {
      for (CountedEvent& event : core.sets[i]) event.millions *= static_cast<double>(i + 2);
    }
    TopdownHost host(core.models.front(), core.free_counters);
    host.start();
    host.count(core.sets);
    check_shares(host.shares(), core.shares);
  }
}

TEST_CASE("topdown has no negative share, and no part above its whole", "[topdown][long]") {
  const std::map<std::string, std::string> wholes{
      {"fetch_latency", "frontend_bound"}, {"fetch_memory_bound", "frontend_bound"},
      {"memory_bound", "backend_bound"},   {"branch_mispredicts", "bad_speculation"},
      {"heavy_operations", "retiring"},    {"microcode", "retiring"}};
  for (const TopdownCore& core : topdown_cores()) {
    TopdownHost host(core.models.front(), core.free_counters);
    host.start();
    CountedSets sets = core.sets;
    for (auto& set : sets) {
      for (CountedEvent& event : set) {
        const double usual = event.millions;
        for (const double factor : {0.01, 100.0}) {
          CAPTURE(cpu_id(core.models.front()), event.config, factor);
          event.millions = usual * factor;
          host.count(sets);
          const Shares shares = host.shares();
          CHECK(shares.size() == core.shares.size());
          for (const auto& [metric, share] : shares) {
            CHECK(share >= 0);
            if (wholes.contains(metric)) CHECK(share <= shares.at(wholes.at(metric)));
          }
        }
        event.millions = usual;
      }
    }
  }
}

TEST_CASE("topdown's level 1 doesn't need the sets of level 2", "[topdown]") {
  const TopdownCore core = topdown_cores().front();
  TopdownHost host(core.models.front(), core.free_counters);
  host.start();
  host.count({core.sets.front()});
  const Shares shares = host.shares();
  CHECK(shares.size() == 4);
  CHECK(level_1_sum(shares) == Approx(1));
}

TEST_CASE("topdown adds up the slots of a hybrid CPU's kinds of core", "[topdown]") {
  // Frontend, backend, retiring and bad speculation.
  const std::vector<uint64_t> p_core{0x019c, 0x02a4, 0x02c2, 0x04a4};
  const std::vector<uint64_t> gracemont{0x71, 0x74, 0xc2, 0x73};
  const std::vector<uint64_t> crestmont{0x71, 0x74, 0x72, 0x73};
  const std::vector<uint64_t> skymont{0x019c, 0x02a4, 0x02c2, 0x73};
  const std::vector<std::pair<Cpuinfos, Configs>> hybrids{
      {intel({0x97, 0x9A, 0xB7, 0xBA, 0xBF}), {p_core, gracemont}},
      {intel({0xAA, 0xAC, 0xB5}), {p_core, crestmont}},
      {intel({0xBD, 0xC6, 0xCC, 0xD5, 0xE5}), {p_core, skymont}},
      {intel({0xC5}), {p_core, skymont, crestmont}}};
  for (const auto& hybrid : hybrids) {
    const Configs& cores = hybrid.second;
    std::vector<std::string> pmus{"cpu_core", "cpu_atom", "cpu_lowpower"};
    pmus.resize(cores.size());
    for (const std::string& cpuinfo : hybrid.first) {
      CAPTURE(cpu_id(cpuinfo));
      TopdownHost host(cpuinfo, 5, pmus);
      const auto count = [&](size_t cpu, const std::vector<double>& millions) {
        CountedSets sets(1);
        for (size_t i = 0; i < 4; ++i) sets[0].push_back({cores[cpu][i], millions[i]});
        host.count(sets, static_cast<int>(cpu));
      };
      host.start();
      count(1, {1000, 2000, 1500, 500});
      check_shares(host.shares(), {{"frontend_bound", 0.2},
                                   {"backend_bound", 0.4},
                                   {"retiring", 0.3},
                                   {"bad_speculation", 0.1}});
      count(0, {2000, 8000, 4500, 500});
      count(cores.size() - 1, {1000, 2000, 1500, 500});
      check_shares(host.shares(), {{"frontend_bound", 0.15},
                                   {"backend_bound", 0.5},
                                   {"retiring", 0.3},
                                   {"bad_speculation", 0.05}});
    }
  }
}

TEST_CASE("topdown is a warning on a CPU that can't divide a cgroup's slots", "[topdown]") {
  // Skylake, Zen 3, Neoverse N1, and an N2 that may or may not have the erratum.
  const Cpuinfos others{intel({0x55}).front(), amd(25, {0x1}).front(), arm(0x41, 0xD0C, 3, 1),
                        "CPU implementer\t: 0x41\nCPU part\t: 0xd49\n"};
  const std::string cpuinfo = GENERATE_COPY(from_range(others));
  TopdownHost host(cpuinfo, 5);
  host.start();
  const PerfPlan plan = host.machine.perf_status().plan;
  REQUIRE(plan.shortfalls.size() == 1);
  CHECK(plan.shortfalls.front().kind == PerfPlan::Shortfall::no_variant);
  CHECK(plan.metrics.empty());
}

TEST_CASE("a variant matches an Arm CPU with or without its revision", "[topdown]") {
  const std::string id = cpu_id(arm(0x41, 0xD49, 1, 12));
  CHECK(id == "arm-41-D49-r1p12");
  for (const char* pattern : {"arm-41-D49", "arm-41-(D40|D49)", "^arm-.*9$", "arm-41-D49-r1p.*"}) {
    CHECK(NamedGroup::Variant{pattern}.matches_cpu(id));
  }
  for (const char* pattern : {"arm-41", "arm-41-D4", "arm-41-D49-r1p1", "arm-41-D49-r0p.*"}) {
    CHECK_FALSE(NamedGroup::Variant{pattern}.matches_cpu(id));
  }
}

}  // namespace cgmeter::topdown_test
