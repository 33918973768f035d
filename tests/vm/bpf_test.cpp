// The BPF backend's figures, from above and below, on a kernel that shows it every switch.
#include <sched.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/files.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

/// Both backends on the same cgroups. The cgroup backend's counts are the kernel's own.
struct SideBySide {
  explicit SideBySide(const RealCgroups& cgroups, const std::function<void()>& prepare_bpf = {})
      : by_cgroup({"--perf.backend=cgroup", "-enable_metrics=perf_event", cgroups.only()}),
        by_bpf({"--perf.backend=bpf", "-enable_metrics=perf_event", cgroups.only()}, prepare_bpf) {}

  Daemon by_cgroup;
  Daemon by_bpf;
};

/// Keeps the test and what it starts off CPU 1, where a task can then run without any switch.
class OnCpu0 {
 public:
  OnCpu0() {
    ::sched_getaffinity(0, sizeof allowed_, &allowed_);
    pin_process(0, 0);
  }
  OnCpu0(const OnCpu0&) = delete;
  OnCpu0& operator=(const OnCpu0&) = delete;
  ~OnCpu0() { ::sched_setaffinity(0, sizeof allowed_, &allowed_); }

 private:
  cpu_set_t allowed_{};
};

/// Two cgroups between which a task can move with no switch on its CPU, which would correct the
/// attribution by itself. Each has a sleeper, or a kernel thread would wake to announce that it is
/// in use.
struct Move {
  OnCpu0 pinned;
  RealCgroups cgroups;
  std::string before = cgroups.make("before");
  std::string after = cgroups.make("after");
  Workload sleeper_before{cgroups, "before"};
  Workload sleeper_after{cgroups, "after"};
  SideBySide daemons{cgroups};
};

/// A process on CPU 1 that takes its orders through shared memory, and so never gives up the CPU.
class SpinningFaulter {
 public:
  /// Each round faults in more than the one before, so that errors can't cancel out.
  static constexpr size_t kPagesPerRound = 20;

  SpinningFaulter() { fault(); }
  pid_t pid() const { return process_.pid(); }
  void fault() const {
    *ordered_ = true;
    REQUIRE(eventually([&] { return !*ordered_; }));
  }

 private:
  static void* map(size_t bytes, int flags) {
    return ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
  }
  void serve() const {
    pin_process(0, 1);
    for (size_t round = 1;; ++round) {
      while (!*ordered_) {
      }
      const size_t bytes = round * kPagesPerRound * static_cast<size_t>(::getpagesize());
      std::memset(map(bytes, MAP_PRIVATE), 1, bytes);
      *ordered_ = false;
    }
  }

  std::shared_ptr<std::atomic<bool>> ordered_{new (map(1, MAP_SHARED)) std::atomic<bool>,
                                              [](void* page) { ::munmap(page, 1); }};
  Process process_{{"true"}, [this] { serve(); }};
};

void check_within_1_percent(const std::string& what, double charged, double expected) {
  CAPTURE(what);
  CHECK(expected > 0);
  CHECK(charged == Approx(expected).epsilon(0.01));
  fmt::print("measured: bpf backend, {}: {:+.2f}%\n", what, 100 * (charged / expected - 1));
}

void check_same_faults_and_switches(const Metrics& charged, const Metrics& expected,
                                    const std::string& id) {
  for (const char* event : {"page-faults", "context-switches"}) {
    CAPTURE(id, event);
    CHECK(charged.count(id, event) == expected.count(id, event));
  }
}

}  // namespace

TEST_CASE("the integration tests hold BPF to their upper bounds here", "[layout]") {
  CHECK(counts_nothing_foreign("bpf"));
}

TEST_CASE("the backends agree exactly on faults and switches, and within 1% on CPU time",
          "[layout]") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  cgroups.make("a/b");
  cgroups.make("c");
  SideBySide daemons(cgroups);
  const Workload first(cgroups, "a/b");
  const Workload second(cgroups, "c");
  double faults = 0;
  const double cpu_outside = first.cpu_seconds() + second.cpu_seconds();
  for (int round = 0; round < 3; ++round) {
    faults += first.touch(2000).page_faults;
    faults += second.touch(1000).page_faults;
    faults += first.spin(150ms).page_faults;
    faults += second.bursts(10, 15ms, 2ms).page_faults;
    daemons.by_bpf.scrape();
  }
  const Metrics expected = daemons.by_cgroup.scrape();
  const Metrics charged = daemons.by_bpf.scrape();
  for (const std::string name : {"", "a", "a/b", "c"}) {
    const std::string id = cgroups.id(name);
    check_same_faults_and_switches(charged, expected, id);
    check_within_1_percent("CPU time of /" + name + " against the cgroup backend",
                           charged.count(id, "cpu-clock"), expected.count(id, "cpu-clock"));
  }
  CHECK(charged.count(cgroups.id("c"), "context-switches") >= 30);  // one for each burst
  CHECK(faults >= 9000);
  CHECK(charged.count(cgroups.id(), "page-faults") == faults);
  check_within_1_percent("CPU time against the scheduler",
                         charged.count(cgroups.id(), "cpu-clock") / 1e9,
                         first.cpu_seconds() + second.cpu_seconds() - cpu_outside);
}

TEST_CASE("a workload that shares its CPU with the reader gets its CPU time within 1%") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  const std::string id = cgroups.make("work");
  SideBySide daemons(cgroups, [] { pin_process(0, 0); });
  {
    const Workload work(cgroups, "work");
    work.pin_to(0);
    work.spin_forever();
    for (int i = 0; i < 20; ++i) daemons.by_bpf.get("/metrics");
  }
  const Metrics expected = daemons.by_cgroup.scrape();
  CHECK(expected.count(id, "context-switches") >= 20);  // they did take turns
  check_within_1_percent("CPU time beside the reader",
                         daemons.by_bpf.scrape().count(id, "cpu-clock"),
                         expected.count(id, "cpu-clock"));
}

TEST_CASE("a job that ends before it is discovered gets exactly its faults, and so does its parent",
          "[layout]") {
  NEEDS_BPF();
  const RealCgroups cgroups;
  SideBySide daemons(cgroups);
  Daemon& daemon = daemons.by_bpf;
  ::kill(daemon.pid(), SIGSTOP);
  const std::string id = cgroups.make("short");
  // A workload leaves before it dies, as getrusage() can't tell what dying takes.
  cgroups.make("graveyard");
  daemons.by_cgroup.scrape();
  const auto run = [&](const std::string& name, int pages) {
    const Workload job(cgroups, name);
    const double used = job.touch(pages).page_faults + job.spin(50ms).page_faults;
    cgroups.move(job.pid(), "graveyard");
    return used;
  };
  const double faults = run("short", 1000);
  cgroups.make("never/seen");
  const double unseen = run("never/seen", 2000);
  cgroups.remove("never");
  ::kill(daemon.pid(), SIGCONT);
  REQUIRE(daemon.scrape().counts(id, "page-faults"));
  cgroups.remove("short");

  const Metrics metrics = daemon.scrape();
  CHECK(faults >= 1000);
  CHECK(metrics.count(id, "page-faults") == faults);
  CHECK(metrics.count(cgroups.id(), "page-faults") == faults + unseen);
  // Not against the scheduler: under emulation, the kernel's own cpu-clock can be 2 ms above that.
  const double expected = daemons.by_cgroup.scrape().count(id, "cpu-clock");
  check_within_1_percent("CPU time of a short job", metrics.count(id, "cpu-clock"), expected);
}

TEST_CASE("a process that moves itself leaves its past behind, within 1%", "[layout]") {
  NEEDS_BPF();
  Move move;
  const auto work_in = [&](const std::string& name, int steps) {
    return fmt::format("echo $$ >{}/cgroup.procs; i=0; while [ $i -lt {} ]; do i=$((i+1)); done;",
                       move.cgroups.path(name, Controller::perf_event), steps);
  };
  ::kill(move.daemons.by_bpf.pid(), SIGSTOP);  // the program has to get this right by itself
  Process shell({"sh", "-c", work_in("before", 2000) + work_in("after", 1000)},
                [] { pin_process(0, 1); });
  REQUIRE(shell.wait() == 0);
  ::kill(move.daemons.by_bpf.pid(), SIGCONT);
  const Metrics expected = move.daemons.by_cgroup.scrape();
  const Metrics charged = move.daemons.by_bpf.scrape();
  for (const auto& [name, id] :
       {std::pair<std::string, std::string>{"before", move.before}, {"after", move.after}}) {
    CHECK(charged.count(id, "page-faults") == expected.count(id, "page-faults"));
    check_within_1_percent("CPU time " + name + " it moves itself", charged.count(id, "cpu-clock"),
                           expected.count(id, "cpu-clock"));
  }
}

// The program runs on the mover's CPU, so the other CPU learns of the move only at its next switch,
// or when the daemon flushes it. How soon the daemon runs is up to the emulator, so the process
// spins until the daemon sleeps again, and only then faults. A chance switch would hide a missing
// flush, but not in every round.
TEST_CASE("a process moved from another CPU is charged anew once the daemon has run") {
  NEEDS_BPF();
  Move move;
  constexpr int kRounds = 12;
  const SpinningFaulter faulter;
  const std::string daemon_stat = fmt::format("/proc/{}/stat", move.daemons.by_bpf.pid());
  for (int round = 0; round < kRounds; ++round) {
    // inotify has woken the daemon by the time that this returns.
    move.cgroups.move(faulter.pid(), round % 2 == 0 ? "before" : "after");
    REQUIRE(eventually(
        [&] { return read_line(daemon_stat).value_or("").find(") S ") != std::string::npos; }));
    faulter.fault();
  }
  const Metrics expected = move.daemons.by_cgroup.scrape();
  const Metrics charged = move.daemons.by_bpf.scrape();
  for (const std::string& id : {move.before, move.after}) {
    CHECK(expected.count(id, "page-faults") > kRounds * SpinningFaulter::kPagesPerRound);
    CHECK(charged.count(id, "page-faults") == expected.count(id, "page-faults"));
  }
}

}  // namespace cgmeter::test
