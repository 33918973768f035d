#include "daemon/check/expectations.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "collectors/perf/names/generic_events.h"
#include "daemon/check/loops.h"

// The ranges come from the vendors' event definitions and the kernel's event mappings. Most events
// and metrics are checked with two workloads. The first must raise the value. The second must not,
// but does raise the events that are most easily confused with the one being checked.
namespace cgmeter {
namespace {

using ExpectationTable = std::map<std::string, Expectations, std::less<>>;

constexpr double kNoBound = HUGE_VAL;
constexpr double kRound = loops::kInstructionsPerRound;

/// Bounds on the clock frequency of a busy core.
constexpr double kLowestHertz = 0.2e9;
constexpr double kHighestHertz = 7e9;
constexpr double kMaxSlotsPerCycle = 12;

/// Bounds on the cycles for one round of loops::multiply(). A multiplication takes 2 to 5 cycles,
/// twice as many if the SMT sibling is busy, and 9 under QEMU.
constexpr double kMinCycles = 1.8 * loops::kOperationsPerRound;
constexpr double kMaxCycles = 11.5 * loops::kOperationsPerRound;

Expectations operator+(Expectations left, const Expectations& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

void name_all(ExpectationTable& table, std::string_view names, const Expectations& expectations) {
  for (const std::string& name : split_list(names, ' ')) table[name] = expectations;
}

/// Multiplies the bounds by `factor` and sets their basis. Turns the ranges of an event's count per
/// unit of work into the ranges of a formula.
Expectations rescaled(Expectations expectations, double factor, Expectation::Basis basis) {
  for (Expectation& expected : expectations) {
    expected.low *= factor;
    expected.high *= factor;
    expected.basis = basis;
  }
  return expectations;
}

Expectations per_1000_instructions(const Expectations& counts) {
  return rescaled(counts, 1000 / kRound, Expectation::one);
}

Expectations per_second(const Expectations& counts, double factor = 1) {
  return rescaled(counts, factor, Expectation::work_per_second);
}

/// Makes the bounds apply to the value itself, independent of the amount of work.
Expectations ratios(const Expectations& expectations) {
  return rescaled(expectations, 1, Expectation::one);
}

/// Expects a count in kernel mode for each page fault. There is no upper bound, because the
/// kernel's work for a fault depends on its version, its mitigations and the page size.
Expectation in_page_faults(double at_least) {
  return {Bench::page_faults, at_least, kNoBound, Expectation::work, Expectation::kernel};
}

struct KnownFigures {
  ExpectationTable events;
  ExpectationTable metrics;

  KnownFigures() {
    add_kernel_counts();
    add_instructions_and_cycles();
    add_branches();
    add_caches();
    add_memory_traffic();
    add_tlbs();
    add_arithmetic();
    add_stalls();
    add_slots();
    add_slot_shares();
  }

  void add_kernel_counts() {
    // cpu-clock and task-clock count in user and kernel mode, whatever the event excludes. Unlike
    // the scheduler's clock, they include interrupts and steal time.
    const Expectations busy{
        {Bench::multiplications, 0.8, 1.25, Expectation::seconds, Expectation::either}};
    name_all(events, "cpu-clock task-clock", rescaled(busy, 1e9, Expectation::seconds));
    metrics["cpus_utilized"] = ratios(busy);

    const Expectations faults{{Bench::page_faults, 0.99, 1.05}};
    name_all(events, "page-faults minor-faults", faults);
    metrics["page_faults_per_second"] = per_second(faults);
    const Expectations other_faults{{Bench::page_faults, 0, 0.05}};
    name_all(events, "major-faults alignment-faults emulation-faults", other_faults);
    metrics["major_faults_per_second"] = per_second(other_faults);

    const Expectations switches{{Bench::sleeps, 0.99, 1.1, Expectation::work, Expectation::kernel}};
    events["context-switches"] = switches;
    metrics["switches_per_second"] = per_second(switches);
    metrics["microseconds_per_switch"] = {
        {Bench::sleeps, 0.5e6, 1.5e6, Expectation::seconds_per_work, Expectation::kernel}};

    // The `sleeps` range tells migrations from context switches. The `migrations` workload alone
    // can't, because each of its round trips also makes one context switch on the measuring CPU.
    const Expectations moves{{Bench::migrations, 0.99, 1.1, Expectation::work, Expectation::kernel},
                             {Bench::sleeps, 0, 0.1, Expectation::work, Expectation::kernel}};
    events["cpu-migrations"] = moves;
    metrics["migrations_per_second"] = per_second(moves);
  }

  void add_instructions_and_cycles() {
    // Interrupts add a few instructions. An event that counted micro-operations would fall below
    // the range, because the loop's decrement and branch fuse into one micro-operation.
    name_all(events,
             "instructions inst_retired inst_retired.any inst_retired.any_p instruction_retired "
             "instructions_retired retired_instructions",
             {{Bench::additions, 0.99 * kRound, 1.05 * kRound},
              {Bench::multiplications, 0.99 * kRound, 1.05 * kRound},
              in_page_faults(100)});
    name_all(events,
             "cycles cpu_cycles unhalted_core_cycles cpu_clk_unhalted.thread "
             "cpu_clk_unhalted.thread_p cycles_not_in_halt td_cycles_x6 td_cycles_x8 "
             "td_early_n2_cycles td_n2_cycles td_n3_cycles td_v1_cycles td_v2_cycles td_v3_cycles",
             {{Bench::multiplications, kMinCycles, kMaxCycles},
              {Bench::multiplications, kLowestHertz, kHighestHertz, Expectation::seconds},
              in_page_faults(100)});
    name_all(events, "ref-cycles unhalted_reference_cycles cpu_clk_unhalted.ref_tsc",
             {{Bench::multiplications, kLowestHertz, kHighestHertz, Expectation::seconds}});
    metrics["instructions_per_cycle"] =
        ratios({{Bench::multiplications, kRound / kMaxCycles, kRound / kMinCycles}});
    metrics["cycles_per_instruction"] =
        ratios({{Bench::multiplications, kMinCycles / kRound, kMaxCycles / kRound}});
    metrics["clock_mhz"] =
        ratios({{Bench::multiplications, kLowestHertz / 1e6, kHighestHertz / 1e6}});
  }

  void add_branches() {
    const Expectations one_a_round{{Bench::additions, 0.99, 1.1},
                                   {Bench::multiplications, 0.99, 1.2}};
    name_all(events,
             "retired_branches br_retired br_inst_retired.all_branches "
             "branch_instructions_retired retired_branch_instructions",
             one_a_round + Expectations{{Bench::random_branches, 1.95, 2.2}});
    // On Arm the kernel may map `branches` to taken branches, and `branch-loads` to speculated
    // ones.
    events["branches"] = one_a_round + Expectations{{Bench::random_branches, 1.45, 2.2}};
    events["branch-loads"] = one_a_round;
    metrics["branches_per_instruction"] = ratios({{Bench::additions, 0.95 / kRound, 1.1 / kRound}});

    // Half of the random branches are mispredicted. Arm's generic event also counts some branches
    // that were only executed speculatively.
    const Expectations misses{{Bench::random_branches, 0.4, 0.95}, {Bench::additions, 0, 0.01}};
    name_all(events,
             "branch-misses branch-load-misses retired_branch_misses br_mis_pred "
             "br_mis_pred_retired br_misp_retired.all_branches mispredicted_branch_retired "
             "retired_branch_instructions_mispredicted td_mispredicts td_clears",
             misses);
    metrics["branch_mpki"] = per_1000_instructions(misses);
    metrics["branch_miss_ratio"] =
        ratios({{Bench::random_branches, 0.2, 0.6}, {Bench::additions, 0, 0.01}});
  }

  // A load that misses brings in one line. Prefetchers may add its neighbours, and a page walk
  // adds lines of the page tables, more of them in a virtual machine.
  void add_caches() {
    const Expectations l1_misses{{Bench::load_misses, 0.5, 8}, {Bench::l1_hits, 0, 0.05}};
    name_all(events,
             "l1d_fills l1-dcache-load-misses l1d_cache_refill l1d.replacement cache-misses",
             l1_misses);
    name_all(metrics, "l1d_mpki cache_mpki", per_1000_instructions(l1_misses));

    // The SMT sibling may evict part of the workload's 128 KiB from a small L2.
    const Expectations l2_misses = l1_misses + Expectations{{Bench::l2_hits, 0, 0.6}};
    name_all(events,
             "l2_fills l2_demand_misses l2d_cache_refill l2_lines_in.all mem_load_retired.l2_miss",
             l2_misses);
    metrics["l2_mpki"] = per_1000_instructions(l2_misses);

    // An E-core without an L3, and some Neoverse systems, have the L2 as their last level.
    name_all(events, "llc_references llc-loads ll_cache_rd longest_lat_cache.reference", l1_misses);
    // On Arm the generic event is any access to the L1 data cache.
    events["cache-references"] = {{Bench::load_misses, 0.5, 16}, {Bench::additions, 0, 0.05}};
    name_all(events, "l1-dcache-loads l1d_cache",
             {{Bench::l1_hits, 0.9, 2}, {Bench::additions, 0, 0.05}});
    metrics["llc_miss_ratio"] = ratios({{Bench::load_misses, 0.15, 1.2}});
    metrics["cache_miss_ratio"] = ratios({{Bench::load_misses, 0.05, 1.2}});
  }

  void add_memory_traffic() {
    const Expectations cached{{Bench::l1_hits, 0, 0.05}, {Bench::l2_hits, 0, 0.2}};
    const Expectations reads = Expectations{{Bench::load_misses, 0.5, 6}} + cached;
    name_all(events,
             "llc_misses llc-load-misses l1d_llc_misses dram_reads l1d_dram_fills "
             "l1d_demand_dram_fills ll_cache_miss_rd longest_lat_cache.miss "
             "mem_load_retired.l3_miss",
             reads);
    metrics["llc_mpki"] = per_1000_instructions(reads);
    // Some variants of the formula don't count prefetches into the L3, and some count a late
    // prefetch twice.
    constexpr double kBytesPerLine = 64;
    metrics["memory_read_bytes_per_second"] =
        per_second(reads + Expectations{{Bench::stream, 0.1, 2.5}}, kBytesPerLine);

    // These events may correctly stay 0: firmware can turn prefetchers off, and the workload's
    // memory is on the local NUMA node.
    const Expectations some_reads = Expectations{{Bench::stream, 0, 2.5}} + cached;
    name_all(events,
             "l2_prefetch_llc_misses llc_prefetch_misses l1d_hardware_prefetch_dram_fills "
             "l1d_software_prefetch_dram_fills remote_dram_reads",
             some_reads);
    events["l2_prefetch_llc_hits"] = {{Bench::stream, 0, 2.5}, {Bench::l1_hits, 0, 0.05}};
    metrics["remote_memory_read_bytes_per_second"] = per_second(some_reads, kBytesPerLine);

    const Expectations writes{{Bench::store_misses, 0.5, 6}, {Bench::load_misses, 0, 0.2}};
    events["estimated_memory_writes"] = writes;
    metrics["memory_write_bytes_per_second"] = per_second(writes, kBytesPerLine);
  }

  // Even the largest TLBs hold only half of the workload's pages. Speculation and nested paging add
  // page walks.
  void add_tlbs() {
    const auto raised_by = [](Bench bench) { return Expectation{bench, 0.3, 6}; };
    const auto not_by = [](Bench bench) { return Expectation{bench, 0, 0.1}; };
    const Expectations load_walks{raised_by(Bench::page_loads), not_by(Bench::l2_hits)};
    name_all(events, "dtlb_load_walks dtlb_load_misses.walk_completed",
             load_walks + Expectations{not_by(Bench::page_stores)});
    name_all(events, "dtlb_store_walks dtlb_store_misses.walk_completed",
             {raised_by(Bench::page_stores), not_by(Bench::page_loads)});
    const Expectations walks = load_walks + Expectations{raised_by(Bench::page_stores)};
    name_all(events, "dtlb_walks dtlb_walk", walks);
    metrics["dtlb_mpki"] = per_1000_instructions(walks);

    // On Arm these events count misses in the L1 TLB, which may be too small for the pages of the
    // `l2_hits` workload. So `l1_hits` is the workload that must not raise them.
    const Expectations misses{raised_by(Bench::page_loads), not_by(Bench::l1_hits)};
    name_all(events, "dtlb-load-misses l1d_tlb_refill", misses);
    metrics["dtlb_load_mpki"] = per_1000_instructions(misses);
    // This event counts all loads, or on AMD the loads that missed the L1 TLB.
    events["dtlb-loads"] = {raised_by(Bench::page_loads), not_by(Bench::additions)};

    const Expectations code_misses{raised_by(Bench::page_calls), not_by(Bench::page_loads),
                                   not_by(Bench::random_branches)};
    name_all(events,
             "itlb_walks itlb_walk itlb-load-misses l1i_tlb_refill itlb_misses.walk_completed",
             code_misses);
    name_all(metrics, "itlb_mpki itlb_load_mpki", per_1000_instructions(code_misses));
  }

  // Arm's events include speculated operations.
  void add_arithmetic() {
    const auto each = [](std::initializer_list<Bench> benches, double operations_per_count = 1) {
      Expectations expectations;
      for (const Bench bench : benches) {
        expectations.push_back({bench, 0.97 / operations_per_count, 1.1 / operations_per_count});
      }
      return expectations;
    };
    const auto none = [](std::initializer_list<Bench> benches) {
      Expectations expectations;
      for (const Bench bench : benches) expectations.push_back({bench, 0, 0.02});
      return expectations;
    };
    using enum Bench;
    // On E-cores these two events count vector operations too.
    events["fp_single_x1"] = each({single_x1}) + none({double_x1});
    events["fp_double_x1"] = each({double_x1}) + none({single_x1});
    events["fp_single_x4"] = each({single_x4}, 4) + none({single_x1, single_x8, double_x2});
    events["fp_single_x8"] = each({single_x8}, 8) + none({single_x4, single_x16, double_x4});
    events["fp_single_x16"] = each({single_x16}, 16) + none({single_x8, double_x8});
    events["fp_double_x2"] = each({double_x2, fused}, 2) + none({double_x1, double_x4, single_x4});
    events["fp_double_x4"] = each({double_x4}, 4) + none({double_x2, double_x8, single_x8});
    events["fp_double_x8"] = each({double_x8}, 8) + none({double_x4, single_x16});
    events["fp_sve_x1"] = each({scalable}) + none({double_x2});
    events["fp_sve_x2"] = each({scalable}, 2) + none({double_x2});

    const Expectations packed_singles = each({single_x4, single_x8, single_x16});
    const Expectations packed_doubles = each({double_x2, double_x4, double_x8, fused});
    events["fp_scalar_single_ops"] = each({single_x1}) + none({single_x4, double_x1});
    events["fp_scalar_double_ops"] = each({double_x1}) + none({double_x2, single_x1});
    events["fp_packed_single_ops"] = packed_singles + none({single_x1, double_x2});
    events["fp_packed_double_ops"] = packed_doubles + none({double_x1, single_x4});

    const Expectations singles = each({single_x1}) + packed_singles;
    const Expectations doubles = each({double_x1}) + packed_doubles;
    events["fp_single_ops"] = singles + none({double_x1, double_x2});
    events["fp_double_ops"] = doubles + none({single_x1, single_x4});
    name_all(events, "fp_ops fp_fixed_ops", doubles + singles + none({additions}));
    metrics["flops"] = per_second(events["fp_ops"] + each({scalable}));
    metrics["single_precision_flops"] = per_second(events["fp_single_ops"]);
    metrics["double_precision_flops"] = per_second(events["fp_double_ops"]);
  }

  // Dependent loads from memory stall the backend on memory, multiplications stall it on the core,
  // and calls to many pages starve the frontend.
  void add_stalls() {
    const Expectations stalled{
        {Bench::load_misses, kLowestHertz / 4, kHighestHertz, Expectation::seconds}};
    name_all(events,
             "backend_stall_cycles stalled-cycles-backend stall_backend td_backend_stall_cycles "
             "td_stall_cycles td_incomplete_cycles",
             stalled);
    name_all(events,
             "l2_miss_stall_cycles load_stall_cycles stall_backend_mem td_load_stall_cycles "
             "td_incomplete_load_cycles td_backend_memory_cycles",
             stalled + Expectations{{Bench::multiplications, 0, 4}});
    name_all(
        events,
        "frontend_stall_cycles stalled-cycles-frontend stall_frontend td_frontend_stall_cycles "
        "td_frontend_memory_cycles td_empty_cycles_x5 td_empty_cycles_x6 td_empty_cycles_x8",
        {{Bench::page_calls, 2, kNoBound}, {Bench::multiplications, 0, 12}});
    events["td_flush_cycles"] = {{Bench::random_branches, 0.4, 30}, {Bench::additions, 0, 0.2}};
    events["td_one_port_cycles"] = {{Bench::multiplications, 4, kMaxCycles}};
    events["td_two_port_cycles"] = {{Bench::multiplications, 0, kMaxCycles / 4}};
    events["td_store_stall_cycles"] = {{Bench::multiplications, 0, 4}};
    events["td_restarts"] = {{Bench::random_branches, 0, 0.05}};
  }

  // On Intel, a core's two SMT threads share the core's pipeline slots.
  void add_slots() {
    name_all(events, "slots issue_slots td_slots td_level2_slots",
             {{Bench::multiplications, 3 * kMinCycles, kMaxSlotsPerCycle * kMaxCycles}});
    // The decrement and the branch fuse on most cores.
    name_all(events,
             "retiring_slots topdown-retiring td_retiring_slots td_retired_ops td_dispatched_ops "
             "td_speculated_ops op_retired op_spec",
             {{Bench::additions, 0.8 * kRound, 1.25 * kRound},
              {Bench::multiplications, 0.8 * kRound, 1.25 * kRound}});
    const Expectations stalled{{Bench::load_misses, kLowestHertz, kMaxSlotsPerCycle * kHighestHertz,
                                Expectation::seconds}};
    name_all(events,
             "backend_stall_slots zen4_backend_stall_slots zen5_backend_stall_slots "
             "topdown-be-bound stall_slot_backend td_backend_slots",
             stalled);
    name_all(events, "topdown-mem-bound td_memory_slots",
             stalled + Expectations{{Bench::multiplications, 0, 20}});
    // Early Neoverse N2 cores count one stalled frontend slot too many in each cycle.
    name_all(events,
             "frontend_stall_slots zen4_frontend_stall_slots zen5_frontend_stall_slots "
             "topdown-fe-bound topdown-fetch-lat stall_slot_frontend td_frontend_slots "
             "td_fetch_latency_slots",
             {{Bench::page_calls, 8, kNoBound}, {Bench::multiplications, 0, 60}});
    name_all(events,
             "bad_speculation_slots topdown-bad-spec topdown-br-mispredict td_wasted_slots "
             "td_mispredict_slots",
             {{Bench::random_branches, 2, 300}, {Bench::additions, 0, 2}});
    // Taking a fault and clearing the page both run microcode.
    name_all(events, "topdown-heavy-ops td_heavy_slots td_microcode_ops",
             {in_page_faults(5), {Bench::additions, 0, 1}});
    events["td_dropped_slots"] = {{Bench::additions, 0, 2}};
    events["td_smt_slots"] = {{Bench::multiplications, 0, kMaxSlotsPerCycle * kMaxCycles}};
  }

  // The lower bounds leave room for a busy SMT sibling. A ratio's numerator and denominator may
  // come from different runs, so a share may exceed 1.
  void add_slot_shares() {
    constexpr double kAll = 1.3;
    name_all(metrics,
             "frontend_stall_ratio topdown_frontend_bound topdown_fetch_latency "
             "topdown_fetch_memory_bound",
             ratios({{Bench::page_calls, 0.1, kAll}, {Bench::load_misses, 0, 0.3}}));
    name_all(metrics, "topdown_fetch_bandwidth topdown_fetch_core_bound",
             ratios({{Bench::load_misses, 0, 0.3}}));
    name_all(metrics, "backend_stall_ratio topdown_backend_bound",
             ratios({{Bench::load_misses, 0.2, kAll}, {Bench::page_calls, 0, 0.7}}));
    name_all(metrics, "memory_stall_ratio topdown_memory_bound",
             ratios({{Bench::load_misses, 0.2, kAll}, {Bench::multiplications, 0, 0.15}}));
    metrics["topdown_core_bound"] =
        ratios({{Bench::multiplications, 0.15, kAll}, {Bench::load_misses, 0, 0.5}});
    name_all(metrics, "topdown_retiring topdown_light_operations topdown_fastpath",
             ratios({{Bench::additions, 0.15, kAll}, {Bench::load_misses, 0, 0.1}}));
    name_all(metrics, "topdown_heavy_operations topdown_microcode",
             ratios({in_page_faults(0.0005), {Bench::additions, 0, 0.05}}));
    name_all(metrics, "topdown_bad_speculation topdown_branch_mispredicts",
             ratios({{Bench::random_branches, 0.05, 1}, {Bench::additions, 0, 0.2}}));
    metrics["topdown_machine_clears"] = ratios({{Bench::additions, 0, 0.2}});
    metrics["topdown_smt_contention"] = ratios({{Bench::additions, 0, 1}});
  }
};

const KnownFigures& known_figures() {
  static const KnownFigures kKnown;
  return kKnown;
}

Expectations look_up(const ExpectationTable& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? Expectations() : found->second;
}

/// The event's name without its PMU and modifiers, in lower case, and with "." before a unit mask.
std::string bare_event_name(std::string_view label) {
  if (label.find('/') != std::string_view::npos) {
    label = split_once(split_once(label, '/').second, '/').first;
  }
  if (const size_t at = label.find("::"); at != std::string_view::npos) label.remove_prefix(at + 2);
  std::vector<std::string> parts = split_list(label, ':');
  while (parts.size() > 1 && parts.back().find_first_not_of("ukhHGIDWe") == std::string::npos) {
    parts.pop_back();
  }
  std::string name = to_lower(join(parts, "."));
  if (name.empty()) return name;
  const GenericEvent* generic = find_generic_event(name);  // resolves aliases
  return generic == nullptr ? name : to_lower(generic->name);
}

/// The lower-case name of the kernel's generic event with this encoding. Empty if there is none.
std::string generic_name_of(const Encoding& encoding) {
  for (const GenericEvent& event : generic_events()) {
    // The config's upper half names the PMU of a hybrid CPU.
    if (event.type == encoding.type && event.config == (encoding.config[0] & UINT32_MAX)) {
      return to_lower(event.name);
    }
  }
  return {};
}

bool counts_our_thread(const Encoding& encoding) {
  return encoding.kind != PmuKind::uncore && encoding.attributes().exclude_host == 0;
}

/// Adjusts the ranges for the modes that the event excludes. A workload that runs in an excluded
/// mode must leave the count near 0.
Expectations in_counted_modes(Expectations expectations, const Encoding& encoding) {
  for (Expectation& expected : expectations) {
    if (expected.is_seen_by(encoding) || !expected.needs_counts()) continue;
    expected.low = 0;
    expected.high /= 10;
  }
  std::erase_if(expectations, [](const Expectation& expected) {
    return !expected.needs_counts() && std::isinf(expected.high);
  });
  return expectations;
}

}  // namespace

bool Expectation::is_seen_by(const Encoding& encoding) const {
  const perf_event_attr attr = encoding.attributes();
  const bool excluded =
      (mode == user && attr.exclude_user != 0) || (mode == kernel && attr.exclude_kernel != 0);
  return counts_our_thread(encoding) && !excluded;
}

Expectations event_expectations(const CounterGroup::Member& member) {
  if (!counts_our_thread(member.encoding)) return {};
  Expectations expectations = look_up(known_figures().events, bare_event_name(member.event));
  if (expectations.empty()) {
    expectations = look_up(known_figures().events, generic_name_of(member.encoding));
  }
  return in_counted_modes(std::move(expectations), member.encoding);
}

Expectations metric_expectations(std::string_view name) {
  return look_up(known_figures().metrics, name);
}

}  // namespace cgmeter
