#pragma once

// What correct counters give for the workloads of `check --measure`. The figures are modelled on
// each core's width, latencies and quirks; none was measured on a PMU.
#include <map>
#include <string>

#include "base/text.h"
#include "daemon/check/verdicts.h"

namespace cgmeter::test {

struct ModelledCore {
  std::string cpu_id;
  std::string pmu;
  double hertz;
  double width;              ///< slots in a cycle
  double multiply_cycles;    ///< latency
  double memory_cycles;      ///< latency
  double lines_per_miss;     ///< with prefetched neighbours and page tables
  double walks_per_page;     ///< below 1 if its TLB holds many of the pages
  double sibling_share = 0;  ///< of the slots, that the core's other thread takes
  int sve_doubles = 0;

  bool is(std::string_view vendor) const { return cpu_id.starts_with(vendor); }
};

/// What a core does for one unit of a workload's work.
struct Activity {
  double cycles = 4;
  double instructions = 16;
  double branches = 1;
  double mispredicts = 0;
  double loads = 0;
  double l1_fills = 0;
  double l2_fills = 0;
  double demand_reads = 0;  ///< lines from memory
  double prefetch_reads = 0;
  double writes = 0;
  double load_walks = 0;
  double store_walks = 0;
  double code_walks = 0;
  double frontend = 0.02;  ///< share of the slots that stall
  double memory = 0;       ///< share of the backend's stalls
  double microcode = 0;    ///< operations
  std::string precision;   ///< "single" or "double"
  double lanes = 0;
};

inline Activity modelled_arithmetic(const ModelledCore& core, Bench bench) {
  const auto floats = [](const char* precision, double lanes, double flops_per_lane = 1) {
    const double rounds = 1 / (14 * lanes * flops_per_lane);
    return Activity{.cycles = 42 * rounds,
                    .instructions = 16 * rounds,
                    .branches = rounds,
                    .precision = precision,
                    .lanes = lanes};
  };
  switch (bench) {
    case Bench::single_x1:
      return floats("single", 1);
    case Bench::single_x4:
      return floats("single", 4);
    case Bench::single_x8:
      return floats("single", 8);
    case Bench::single_x16:
      return floats("single", 16);
    case Bench::double_x1:
      return floats("double", 1);
    case Bench::double_x2:
      return floats("double", 2);
    case Bench::double_x4:
      return floats("double", 4);
    case Bench::double_x8:
      return floats("double", 8);
    case Bench::fused:
      return floats("double", 2, 2);
    default:
      return floats("scalable", core.sve_doubles);
  }
}

inline Activity modelled_activity(const ModelledCore& core, Bench bench) {
  const double lines = core.lines_per_miss;
  const double walks = core.walks_per_page;
  switch (bench) {
    case Bench::additions:
      return {.cycles = 17 / (core.width * (1 - core.sibling_share)) + 0.5};
    case Bench::multiplications:
      return {.cycles = 14 * core.multiply_cycles};
    case Bench::random_branches:
      return {
          .cycles = 14, .instructions = 15.5, .branches = 2, .mispredicts = 0.5, .frontend = 0.9};
    case Bench::l1_hits:
      return {.cycles = 8, .loads = 1};
    case Bench::l2_hits:
      return {.cycles = 15,
              .loads = 1,
              .l1_fills = 0.95,
              .l2_fills = core.sibling_share / 2,
              .memory = 1};
    case Bench::load_misses:
      return {.cycles = core.memory_cycles,
              .loads = 1,
              .l1_fills = lines,
              .l2_fills = lines,
              .demand_reads = 0.97,
              .prefetch_reads = lines - 1,
              .memory = 0.97};
    case Bench::store_misses:
      return {.cycles = 30,
              .loads = 1,
              .l1_fills = lines,
              .l2_fills = lines,
              .demand_reads = 1,
              .writes = 1};
    case Bench::stream:
      return {.cycles = 15,
              .loads = 2,
              .l1_fills = 1.06,
              .l2_fills = 1.06,
              .demand_reads = 0.25,
              .prefetch_reads = 0.8};
    case Bench::page_loads:
      return {.cycles = 25, .loads = 2, .load_walks = walks};
    case Bench::page_stores:
      return {.cycles = 25, .loads = 1, .store_walks = walks};
    case Bench::page_calls:
      return {
          .cycles = 120, .branches = 3, .mispredicts = 1, .code_walks = walks, .frontend = 0.85};
    case Bench::page_faults:
    case Bench::sleeps:
    case Bench::migrations:
      return {
          .cycles = 4000, .instructions = 3000, .branches = 550, .frontend = 0.3, .microcode = 300};
    default:
      return modelled_arithmetic(core, bench);
  }
}

/// The count of each built-in group's events for one unit of work.
inline std::map<std::string, double> modelled_counts(const ModelledCore& core, Bench bench) {
  const Activity did = modelled_activity(core, bench);
  std::map<std::string, double> counts;
  const auto set = [&](std::string_view names, double count) {
    for (const std::string& name : split_list(names, ' ')) counts[name] = count;
  };
  set("cpu-clock", did.cycles / core.hertz * 1e9);
  set("page-faults", bench == Bench::page_faults ? 1 : 0);
  set("context-switches", bench == Bench::sleeps || bench == Bench::migrations ? 1 : 0);
  set("cpu-migrations", bench == Bench::migrations ? 1 : 0);
  set("instructions", did.instructions * 1.002);
  set("cycles td_cycles_x6 td_cycles_x8 td_n2_cycles td_v1_cycles td_v2_cycles td_v3_cycles",
      did.cycles);
  set("branches retired_branches", did.branches * 1.003);
  set("branch-misses retired_branch_misses td_mispredicts td_clears", did.mispredicts + 1e-4);

  const double reads = did.demand_reads + did.prefetch_reads;
  set("l1d_fills cache-misses", did.l1_fills + 1e-3);
  set("cache-references", did.loads);
  set("l2_fills llc_references", did.l2_fills + 1e-3);
  set("llc_misses dram_reads", reads);
  set("l2_demand_misses l1d_llc_misses l1d_dram_fills l1d_demand_dram_fills", did.demand_reads);
  set("l2_prefetch_llc_misses", did.prefetch_reads);
  set("estimated_memory_writes", did.writes);
  set("dtlb_load_walks dTLB-load-misses", did.load_walks);
  set("dtlb_store_walks", did.store_walks);
  set("dtlb_walks", did.load_walks + did.store_walks);
  set("itlb_walks iTLB-load-misses", did.code_walks);
  set("major-faults l2_prefetch_llc_hits llc_prefetch_misses remote_dram_reads td_restarts "
      "l1d_hardware_prefetch_dram_fills l1d_software_prefetch_dram_fills td_dropped_slots "
      "td_store_stall_cycles td_two_port_cycles",
      0);

  for (const std::string precision : {"single", "double"}) {
    const double flops = did.precision == precision ? 1 : 0;
    for (const int lanes : {1, 2, 4, 8, 16}) {
      set(fmt::format("fp_{}_x{}", precision, lanes), did.lanes == lanes ? flops / lanes : 0);
    }
    if (core.pmu == "cpu_atom") set("fp_" + precision + "_x1", flops);
    set("fp_" + precision + "_ops", flops);
    set("fp_scalar_" + precision + "_ops", did.lanes == 1 ? flops : 0);
    set("fp_packed_" + precision + "_ops", did.lanes > 1 ? flops : 0);
  }
  set("fp_ops fp_fixed_ops", 1.01 * (counts["fp_single_ops"] + counts["fp_double_ops"]));
  set("fp_sve_x1 fp_sve_x2", bench == Bench::scalable ? 2 / did.lanes : 0);

  const double slots = did.cycles * core.width * (1 - core.sibling_share);
  const double retired = did.instructions * 15 / 16;
  const double wasted = std::min(did.mispredicts * 8 * core.width, (slots - retired) / 2);
  const double frontend = (slots - retired - wasted) * did.frontend;
  const double backend = slots - retired - wasted - frontend;
  const double stalled = backend / slots * did.cycles;
  set("issue_slots td_slots td_level2_slots", slots);
  set("td_smt_slots", did.cycles * core.width - slots);
  set("retiring_slots td_retiring_slots td_retired_ops", retired);
  set("td_dispatched_ops td_speculated_ops", retired + wasted);
  set("td_heavy_slots td_microcode_ops", did.microcode);
  set("bad_speculation_slots td_wasted_slots td_mispredict_slots", wasted);
  set("frontend_stall_slots zen4_frontend_stall_slots zen5_frontend_stall_slots td_frontend_slots "
      "td_fetch_latency_slots",
      frontend);
  set("backend_stall_slots zen4_backend_stall_slots zen5_backend_stall_slots td_backend_slots",
      backend);
  set("td_memory_slots", backend * did.memory);
  set("frontend_stall_cycles stalled-cycles-frontend td_frontend_stall_cycles "
      "td_frontend_memory_cycles "
      "td_empty_cycles_x5 td_empty_cycles_x6 td_empty_cycles_x8",
      0.9 * frontend / slots * did.cycles);
  set("backend_stall_cycles stalled-cycles-backend td_backend_stall_cycles td_stall_cycles "
      "td_incomplete_cycles",
      stalled);
  set("l2_miss_stall_cycles load_stall_cycles td_load_stall_cycles td_incomplete_load_cycles "
      "td_backend_memory_cycles",
      stalled * did.memory);
  set("td_flush_cycles", did.mispredicts * 4);
  set("td_one_port_cycles", bench == Bench::multiplications ? 14 : 1);
  return counts;
}

/// For each workload that the core can run.
inline CoreCounts modelled_run(const ModelledCore& core) {
  constexpr double kWork = 10'000;
  CoreCounts run{core.pmu};
  for (int index = 0; index < kBenchCount; ++index) {
    const auto bench = static_cast<Bench>(index);
    const Activity did = modelled_activity(core, bench);
    const double bits = did.lanes * (did.precision == "single" ? 32 : 64);
    const double widest = core.is("arm") ? 128 : core.pmu == "cpu" ? 512 : 256;
    if (bench == Bench::scalable ? core.sve_doubles == 0 : bits > widest) continue;
    for (const auto& [event, count] : modelled_counts(core, bench)) {
      run.events[event][bench] = {count * kWork, kWork, did.cycles / core.hertz * kWork};
    }
  }
  return run;
}

}  // namespace cgmeter::test
