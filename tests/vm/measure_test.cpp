// `cgmeter check --measure` on a real PMU driver.
#include "collectors/kernel/affinity.h"
#include "daemon/check/bench_counter.h"
#include "daemon/check/loops.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/vm/cpus.h"
#include "tests/vm/pinned.h"

namespace cgmeter::test {
namespace {

std::string measure_output(Command flags, int status) {
  flags.insert(flags.begin(), {"check", "--measure", "--web.listen-address=127.0.0.1:0"});
  Process check(cgmeter_command(flags));
  const int got = check.wait();
  INFO(check.output());
  CHECK(got == status);
  return check.output();
}

}  // namespace

TEST_CASE("cycles, instructions and their formulas are plausible", "[measure]") {
  const std::string output = measure_output({"--perf.groups=ipc,scheduler",
                                             "--perf.events=cycles:u,cycles:k,instructions:u,"
                                             "instructions:k,INST_RETIRED,cpu/cpu_cycles/"},
                                            0);
  for (const std::string subject :
       {"cycles", "cycles:u", "cycles:k", "instructions", "instructions:u", "instructions:k",
        "INST_RETIRED", "cpu/cpu_cycles/", "cpu-clock", "context-switches", "cpu-migrations",
        "page-faults", "group ipc, instructions_per_cycle", "group ipc, cycles_per_instruction",
        "group ipc, clock_mhz"}) {
    CHECK_THAT(output, has_text("ok    measure       " + subject + ": plausible"));
  }
}

TEST_CASE("a group file with cycles and instructions swapped is implausible", "[measure]") {
  const TempDir groups({{"ipc.json", R"({"variants": [{
      "events": "{cpu/event=0x11,name=instructions/,cpu/event=0x08,name=cycles/}",
      "metrics": [{"name": "instructions_per_cycle", "formula": "instructions / cycles"}]}]})"}});
  const std::string output = measure_output(
      {"--perf.events=cs", "--perf.groups-dir=" + groups.path(), "--perf.groups=ipc"}, 1);
  for (const std::string subject :
       {"instructions", "cycles", "group ipc, instructions_per_cycle"}) {
    CHECK_THAT(output, has_text("FAIL  measure       " + subject + ": implausible"));
  }
  CHECK(occurrences(output, "fix: It does not count what its name says") == 2);
}

TEST_CASE("an event that stays 0 fails if it is known, and is never plausible", "[measure]") {
  const std::string output =
      measure_output({"--perf.events=cpu/event=0x03,name=l1d_fills/,r03"}, 1);
  CHECK_THAT(output, has_text("l1d_fills: implausible: 0 for loads from memory") &&
                         has_text("fix: It stays 0"));
  CHECK_THAT(output, has_text("note  measure       r03: nothing is known about this event; it "
                              "counted 0 in every workload"));
}

// In user mode: the emulated core is so slow that the rotation's interrupts add 5% in kernel mode.
TEST_CASE("the figures are exact beside a daemon that multiplexes", "[measure]") {
  const OnlyCpu0 alone;
  const Daemon daemon({"--cgroup.include=/", "--perf.events=" + cycle_events(2 * kGuestCounters)});
  CHECK_THAT(measure_output({"--perf.events={cycles,instructions}:u"}, 0),
             has_text("instructions:u: plausible") && has_text("cycles:u: plausible"));
}

TEST_CASE("each loop executes the instructions that the ranges assume", "[measure]") {
  const OnlyCpu0 alone;
  Encoding instructions{"cpu", PmuKind::core, PERF_TYPE_HARDWARE, {PERF_COUNT_HW_INSTRUCTIONS}};
  instructions.exclude_kernel = true;
  const CounterGroup group{"cpu", PmuKind::core, {{"instructions", instructions}}};
  const auto per_unit = [&](Bench bench) {
    const auto benchmark = make_microbenchmark(bench, {});
    const BenchCount counted = count_bench(group, 0, *benchmark, 2).or_throw().front();
    return Approx(counted.count / counted.work).epsilon(0.002);
  };
  constexpr double kRound = loops::kInstructionsPerRound;
  for (const Bench bench : {Bench::additions, Bench::multiplications, Bench::l1_hits,
                            Bench::l2_hits, Bench::load_misses, Bench::store_misses, Bench::stream,
                            Bench::page_loads, Bench::page_stores, Bench::page_calls}) {
    CAPTURE(bench_name(bench));
    CHECK(per_unit(bench) == kRound);
  }
  CHECK(per_unit(Bench::random_branches) == kRound - 0.5);
  CHECK(per_unit(Bench::double_x1) == kRound / loops::kOperationsPerRound);
  CHECK(per_unit(Bench::fused) == kRound / loops::kOperationsPerRound / 4);
}

TEST_CASE("a group that gets no counters is not judged", "[measure]") {
  const Pinned others(kGuestCounters);
  const SavedAffinity affinity;
  REQUIRE(set_thread_affinity({0}));
  const CounterGroup group{
      "cpu", PmuKind::core, {{"cycles", {"cpu", PmuKind::core, PERF_TYPE_HARDWARE}}}};
  const auto counted = count_bench(group, 0, *make_microbenchmark(Bench::additions, {}), 1);
  REQUIRE_FALSE(counted);
  CHECK(counted.error().message == "it got no counters");
}

}  // namespace cgmeter::test
