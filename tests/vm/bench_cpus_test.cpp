// `./dev bench --cpus`: how long the BPF programs run. tests/bench/cpus.py reads the lines that
// begin with "figure|". In a guest the clock follows the instructions, at 8 ns for each.
#include <bpf/bpf.h>
#include <fmt/core.h>
#include <stopwatch.skel.h>
#include <sys/mman.h>

#include <atomic>
#include <list>
#include <span>
#include <thread>

#include "collectors/bpf/skeleton.h"
#include "tests/support/bpf_usage.h"
#include "tests/support/sched_scene.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

void print_figure(const std::string& row, double value) {
  fmt::print("figure|{}|{}\n", row, value);
}

class Stopwatch {
 public:
  explicit Stopwatch(const char* tracepoint)
      : program_(load_skeleton<stopwatch_bpf>([](stopwatch_bpf&) { return 0; }).or_throw()) {
    program_->links.start = ::bpf_program__attach_raw_tracepoint(program_->progs.start, tracepoint);
  }
  /// Call once the daemon has attached its programs.
  void stop_at(const char* tracepoint) {
    program_->links.stop = ::bpf_program__attach_raw_tracepoint(program_->progs.stop, tracepoint);
  }
  void reset() { program_->bss->count = 0; }

  /// Prints nothing if the kernel lacks the tracepoint.
  void print(const std::string& row) const {
    const std::span all = program_->bss->times;
    const auto kept = all.first(std::min<size_t>(program_->bss->count, all.size()));
    std::vector<uint32_t> times(kept.begin(), kept.end());
    if (times.empty()) return;
    std::ranges::sort(times);
    print_figure(row + ": median", times[times.size() / 2]);
    print_figure(row + ": 99th percentile", times[times.size() * 99 / 100]);
    print_figure(row + ": longest", times.back());
  }

 private:
  Skeleton<stopwatch_bpf> program_;
};

struct Rig {
  Rig() {
    for (const auto& [watch, tracepoint] : hooks()) watch->stop_at(tracepoint);
  }
  std::vector<std::pair<Stopwatch*, const char*>> hooks() {
    return {{&switches, "sched_switch"},
            {&ticks, "hrtimer_expire_exit"},
            {&timers, "hrtimer_expire_entry"},
            {&removals, "cgroup_rmdir"},
            {&ipis, "csd_function_exit"}};
  }
  void reset() {
    for (const auto& [watch, tracepoint] : hooks()) watch->reset();
  }

  const int cpus = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  Stopwatch switches{"sched_switch"};
  Stopwatch ticks{"hrtimer_expire_exit"};
  Stopwatch timers{"hrtimer_expire_entry"};
  Stopwatch removals{"cgroup_rmdir"};
  Stopwatch ipis{"csd_function_entry"};  // since Linux 6.5
  SchedScene scene{{"--collector.perf", "--perf.events=cpu-clock,cs,migrations,page-faults"}};
};

/// Two workloads take turns, and each grows, so that its memory is sampled as often as can be.
void measure_growing(Rig& rig) {
  const auto grow = [](Crowd&) {
    std::ignore = ::mmap(nullptr, 16384, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    Crowd::burn(300us);
    sleep_for(100us);
  };
  const Crowd first(rig.scene.cgroups, "first.service", 1, grow);
  const Crowd second(rig.scene.cgroups, "second.service", 1, grow);
  rig.scene.start({&first, &second});
  first.await_rounds(10);
  rig.reset();
  sleep_for(1s);
  rig.switches.print("A switch, with growing memory");
  rig.ticks.print("A tick, with growing memory");
}

void measure_waiters(Rig& rig) {
  constexpr int kWorkloads = 20;
  constexpr int kThreads = 30;
  const auto take_turns = [](Crowd&) {
    Crowd::burn(100us);
    ::sched_yield();
  };
  std::list<Crowd> crowds;
  for (int i = 0; i < kWorkloads; ++i)
    crowds.emplace_back(rig.scene.cgroups, fmt::format("{}.service", i), 1, take_turns, kThreads);
  rig.scene.start({});
  for (const Crowd& crowd : crowds) crowd.start();
  for (const Crowd& crowd : crowds) crowd.await_rounds(kThreads);
  rig.reset();
  sleep_for(1s);
  rig.switches.print("A switch, with 600 waiters");
  rig.ticks.print("A tick, with 600 waiters");
  for (int i = 0; i < 5; ++i) rig.scene.daemon.scrape();
  rig.ipis.print("An IPI of a scrape, with 600 waiters");
}

void measure_quota(Rig& rig) {
  std::atomic<int> threads = 0;
  const auto job = [&](Crowd&) {
    pin_process(0, threads++ % rig.cpus);
    for (;;) {
      Crowd::burn(500us);
      sleep_for(1ms);
    }
  };
  const Crowd victim(rig.scene.cgroups, "limited.service", {}, job, rig.cpus);
  rig.scene.start({&victim});
  sleep_for(500ms);
  rig.scene.cgroups.set_cpu_quota("limited.service", 0.1, 10'000);
  sleep_for(100ms);
  rig.reset();
  sleep_for(1s);
  rig.timers.print("A timer, with every CPU throttled");
  rig.scene.cgroups.set_cpu_quota("limited.service", rig.cpus);
}

void measure_removals_and_scrapes(Rig& rig) {
  constexpr int kRounds = 20;
  const Fd statistics(::bpf_enable_stats(BPF_STATS_RUN_TIME));
  rig.reset();
  for (int i = 0; i < kRounds; ++i) {
    rig.scene.cgroups.make("job.service");
    rig.scene.cgroups.remove("job.service");
  }
  rig.removals.print("A removal, with interrupts off");
  auto before = bpf_runs(rig.scene.daemon.pid());
  if (const BpfRuns runs = before["after_destructi"]; runs.count > 0)  // names have 15 letters
    print_figure("A removal, with interrupts on: mean", runs.nanoseconds / runs.count);
  for (int i = 0; i < kRounds; ++i) rig.scene.daemon.scrape();
  auto after = bpf_runs(rig.scene.daemon.pid());
  double nanoseconds = 0;
  for (const char* program : {"flush_cpu", "control"})
    nanoseconds += after[program].nanoseconds - before[program].nanoseconds;
  print_figure("All IPIs of a scrape, on idle CPUs: mean", nanoseconds / kRounds);
}

}  // namespace

TEST_CASE("how long the BPF programs run", "[.bench-cpus]") {
  NEEDS_SCHED();
  pin_process(0, 0);
  Rig rig;
  measure_removals_and_scrapes(rig);
  measure_growing(rig);
  measure_waiters(rig);
  measure_quota(rig);
  INFO(rig.scene.daemon.log());
  const Metrics metrics = rig.scene.daemon.scrape();
  for (const char* reason : {"bpf", "bpf_map_full"})
    CHECK_FALSE(metrics.has("cgmeter_errors_total", {{"reason", reason}}));
}

}  // namespace cgmeter::test
