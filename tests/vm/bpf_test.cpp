// The BPF backend's figures, from above and below, on a kernel that shows it every switch.
#include <sched.h>

#include <cmath>
#include <csignal>
#include <thread>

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

/// Two cgroups between which a task can move with no switch on its CPU, which would set the books
/// right by itself. Each has a sleeper, or a kernel thread would wake to announce that it is in
/// use.
struct Move {
  OnCpu0 pinned;
  RealCgroups cgroups;
  std::string before = cgroups.make("before");
  std::string after = cgroups.make("after");
  Workload sleeper_before{cgroups, "before"};
  Workload sleeper_after{cgroups, "after"};
  SideBySide daemons{cgroups};
};

void check_within_1_percent(const std::string& what, double booked, double expected) {
  CAPTURE(what);
  CHECK(expected > 0);
  CHECK(booked == Approx(expected).epsilon(0.01));
  fmt::print("measured: bpf backend, {}: {:+.2f}%\n", what, 100 * (booked / expected - 1));
}

void check_same_faults_and_switches(const Metrics& booked, const Metrics& expected,
                                    const std::string& id) {
  for (const char* event : {"page-faults", "context-switches"}) {
    CAPTURE(id, event);
    CHECK(booked.count(id, event) == expected.count(id, event));
  }
}

}  // namespace

TEST_CASE("the integration tests hold BPF to their upper bounds here", "[layout]") {
  CHECK(counts_nothing_foreign("bpf"));
}

TEST_CASE("the backends agree exactly on faults and switches, and within 1% on CPU time",
          "[layout]") {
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
  const Metrics booked = daemons.by_bpf.scrape();
  for (const std::string name : {"", "a", "a/b", "c"}) {
    const std::string id = cgroups.id(name);
    check_same_faults_and_switches(booked, expected, id);
    check_within_1_percent("CPU time of /" + name + " against the cgroup backend",
                           booked.count(id, "cpu-clock"), expected.count(id, "cpu-clock"));
  }
  CHECK(booked.count(cgroups.id("c"), "context-switches") >= 30);  // one for each burst
  CHECK(faults >= 9000);
  CHECK(booked.count(cgroups.id(), "page-faults") == faults);
  check_within_1_percent("CPU time against the scheduler",
                         booked.count(cgroups.id(), "cpu-clock") / 1e9,
                         first.cpu_seconds() + second.cpu_seconds() - cpu_outside);
}

TEST_CASE("a workload that shares its CPU with the reader gets its CPU time within 1%") {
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

TEST_CASE_METHOD(Move, "a process that moves itself leaves its past behind, within 1%",
                 "[layout]") {
  const auto work_in = [&](const std::string& name, int steps) {
    return fmt::format("echo $$ >{}/cgroup.procs; i=0; while [ $i -lt {} ]; do i=$((i+1)); done;",
                       cgroups.path(name, Controller::perf_event), steps);
  };
  ::kill(daemons.by_bpf.pid(), SIGSTOP);  // the program has to get this right by itself
  Process shell({"sh", "-c", work_in("before", 2000) + work_in("after", 1000)},
                [] { pin_process(0, 1); });
  REQUIRE(shell.wait() == 0);
  ::kill(daemons.by_bpf.pid(), SIGCONT);
  const Metrics expected = daemons.by_cgroup.scrape();
  const Metrics booked = daemons.by_bpf.scrape();
  for (const auto& [name, id] :
       {std::pair<std::string, std::string>{"before", before}, {"after", after}}) {
    CHECK(booked.count(id, "page-faults") == expected.count(id, "page-faults"));
    check_within_1_percent("CPU time " + name + " it moves itself", booked.count(id, "cpu-clock"),
                           expected.count(id, "cpu-clock"));
  }
}

// The program runs on the mover's CPU, so the move is booked on the other only at its next switch,
// or once the daemon has heard of it. The emulated daemon takes 4 to 20 ms over that.
TEST_CASE_METHOD(Move,
                 "a running process that is moved from another CPU is booked anew within 50 ms") {
  {
    const Workload work(cgroups, "before");
    work.pin_to(1);
    work.spin_forever();
    std::this_thread::sleep_for(500ms);
    cgroups.move(work.pid(), "after");
    std::this_thread::sleep_for(500ms);
  }
  const Metrics expected = daemons.by_cgroup.scrape();
  const Metrics booked = daemons.by_bpf.scrape();
  const auto excess_ms = [&](const std::string& id) {
    CHECK(expected.count(id, "cpu-clock") > 400e6);
    return (booked.count(id, "cpu-clock") - expected.count(id, "cpu-clock")) / 1e6;
  };
  const double late_ms = excess_ms(before);
  CHECK(std::abs(late_ms) < 50);
  CHECK(excess_ms(after) == Approx(-late_ms).margin(5));  // none of it is lost
  fmt::print("measured: bpf backend, a move from another CPU: booked {:.1f} ms late\n", late_ms);
}

}  // namespace cgmeter::test
