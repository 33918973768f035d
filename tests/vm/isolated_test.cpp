// In a guest whose CPU 1 is isolated.
#include <fmt/core.h>
#include <sys/prctl.h>

#include <thread>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

/// How often another CPU has made CPU 1 call a function.
uint64_t function_calls_on_cpu_1() {
  const std::string table = read_file("/proc/interrupts").or_throw();
  for (std::string_view rest = table; !rest.empty();) {
    std::string_view line = take_line(rest);
    if (line.find("Function call interrupts") == std::string_view::npos) continue;
    take_word(line);
    take_word(line);
    return parse_unsigned(take_word(line)).value();
  }
  throw std::runtime_error("/proc/interrupts has no function calls");
}

/// The count of function calls, once the kernel has done the work that it defers after closing perf
/// events. That work belongs to an earlier test's daemon or to a reload, and interrupts every CPU:
/// perf_sched_delayed() patches the scheduler a second after the last cgroup event is closed, and
/// an event in a BPF map is released after an RCU grace period. Neither can be flushed.
uint64_t function_calls_after_deferred_work() {
  constexpr auto kLongestDeferral = 1500ms;  // the second, and the timer wheel's rounding
  uint64_t calls = function_calls_on_cpu_1();
  auto latest_call = std::chrono::steady_clock::now();
  REQUIRE(eventually([&] {
    const auto now = std::chrono::steady_clock::now();
    const uint64_t earlier_calls = std::exchange(calls, function_calls_on_cpu_1());
    if (calls != earlier_calls) latest_call = now;
    return now - latest_call > kLongestDeferral;
  }));
  return calls;
}

/// Starts, moves and removes as containers do, all on CPU 0.
uint64_t interrupts_from_churn(const RealCgroups& cgroups, const Workload& mover) {
  const uint64_t before = function_calls_after_deferred_work();
  for (int i = 0; i < 50; ++i) {
    cgroups.make("new");
    cgroups.move(mover.pid(), "new");
    std::this_thread::sleep_for(10ms);
    cgroups.move(mover.pid(), "home");
    cgroups.remove("new");
  }
  std::this_thread::sleep_for(1s);  // for the daemon's timers
  return function_calls_on_cpu_1() - before;
}

struct IsolatedSpinner {
  IsolatedSpinner() {
    spinner.pin_to(1);
    spinner.spin_forever();
    REQUIRE(eventually([&] { return spinner.cpu_seconds() > 0.2; }));
  }

  // Or khugepaged would interrupt CPU 1 for the sake of the test's own heap.
  int without_huge_pages = ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  RealCgroups cgroups;
  std::string id = cgroups.make("spinner");
  Workload spinner{cgroups, "spinner"};
};

}  // namespace

TEST_CASE_METHOD(IsolatedSpinner, "a spinner that had an isolated CPU before the start is counted",
                 "[.isolated]") {
  FOR_EACH_BACKEND();
  Daemon daemon({backend_flag, "-enable_metrics=perf_event", cgroups.only(), "--perf.window=0",
                 "--perf.events=cpu-clock,cycles,cs"});
  // From the scheduler, and from outside both scrapes. A scrape reads `cs` and `cycles` one after
  // the other, so its `cs` may lack a switch that its `cycles` has met.
  const auto switch_counts = [&] {
    const std::string status = read_file(fmt::format("/proc/{}/status", spinner.pid())).or_throw();
    return status.substr(status.find("voluntary_ctxt_switches"));
  };
  const std::string switches_before = switch_counts();
  const double earliest = spinner.cpu_seconds();
  const Metrics before = daemon.scrape();
  const double least = spinner.cpu_seconds() + 1;
  REQUIRE(eventually([&] { return spinner.cpu_seconds() > least + 0.1; }));
  const Metrics after = daemon.scrape();
  const double most = spinner.cpu_seconds() - earliest;
  // Where CPU 1 keeps its tick, a kernel thread may get a turn, and a switch takes a moment.
  const bool has_switched = switch_counts() != switches_before;
  for (const char* event : {"cpu-clock", "cycles"}) {
    CAPTURE(event);
    const double seconds = (after.count(id, event) - before.count(id, event)) / 1e9;
    CHECK(seconds > 1);
    CHECK(seconds < 1.1 * most);
    CHECK(after.ratio(id, event) >= (has_switched ? 0.9 : 1));
  }
}

TEST_CASE_METHOD(IsolatedSpinner,
                 "cgroups and tasks that come and go don't interrupt an isolated CPU",
                 "[.isolated]") {
  const std::string backend = GENERATE("auto", "cgroup", "bpf");
  SKIP_UNLESS(backend != "bpf" || backend_obstacle("bpf").empty(), backend_obstacle("bpf"));
  CAPTURE(backend);
  cgroups.make("home");
  const Workload mover(cgroups, "home");
  Daemon daemon({"--perf.backend=" + backend, "-enable_metrics=perf_event", cgroups.only(),
                 R"(--perf.extra=[{"match": {"id": ".*/new"}, "events": "minor-faults"}])"});
  daemon.scrape();
  const uint64_t interrupts = interrupts_from_churn(cgroups, mover);
  fmt::print("measured: {} backend, 100 moves: {} interrupts\n", backend, interrupts);
  CHECK(interrupts == 0);
}

TEST_CASE_METHOD(IsolatedSpinner, "following the scheduler interrupts nothing, and finds its peak",
                 "[.isolated]") {
  cgroups.make("home");
  const Workload mover(cgroups, "home");
  Command flags = kFollowScheduler;
  flags.insert(flags.end(), {"-enable_metrics=cpu", cgroups.only()});
  Daemon daemon(flags);
  daemon.scrape();
  CHECK(interrupts_from_churn(cgroups, mover) == 0);
  const double before = spinner.cpu_seconds();
  REQUIRE(eventually([&] { return spinner.cpu_seconds() > before + 0.5; }));
  CHECK(daemon.scrape().value("container_cpu_peak_cores", {{"id", id}}) == Approx(1).margin(0.1));
}

TEST_CASE_METHOD(IsolatedSpinner, "a job between two scrapes gets its extra events beside it",
                 "[.isolated]") {
  Daemon daemon(
      {cgroups.only(), R"(--perf.extra=[{"match": {"id": ".*/job"}, "events": "minor-faults"}])"});
  const std::string job = cgroups.make("job");
  double faults = 0;
  {
    const Workload work(cgroups, "job");
    work.spin(std::chrono::milliseconds(500));  // while the daemon finds it
    faults = work.touch(1000).page_faults;
  }
  cgroups.remove("job");
  CHECK(daemon.scrape().count(job, "minor-faults") == Approx(faults).epsilon(0.05));
}

TEST_CASE_METHOD(IsolatedSpinner, "not even a scrape interrupts a CPU that is left out",
                 "[.isolated]") {
  FOR_EACH_BACKEND();
  const TempDir files;
  const std::string config = files.write("c.json", R"({"perf.cpus": "housekeeping"})");
  Daemon daemon(
      {backend_flag, "-enable_metrics=perf_event", cgroups.only(), "--config.file", config});
  if (GENERATE(false, true)) {  // by a reload
    for (const char* text : {"{}", R"({"perf.cpus": "0"})"}) {
      files.write("c.json", text);
      daemon.reload();
    }
  }
  const double counted = daemon.scrape().count(id, "cpu-clock");
  const uint64_t before = function_calls_after_deferred_work();
  for (int scrape = 0; scrape < 10; ++scrape)
    CHECK(daemon.scrape().count(id, "cpu-clock") == counted);
  CHECK(function_calls_on_cpu_1() == before);
}

TEST_CASE_METHOD(IsolatedSpinner, "BPF follows a task that is moved while it has an isolated CPU",
                 "[.isolated]") {
  NEEDS_BPF();
  const std::string next = cgroups.make("next");
  Daemon daemon({"--perf.backend=bpf", "-enable_metrics=perf_event", cgroups.only()});
  cgroups.move(spinner.pid(), "next");
  const double moved = spinner.cpu_seconds();
  REQUIRE(eventually([&] { return spinner.cpu_seconds() > moved + 2; }));
  CHECK(daemon.scrape().count(next, "cpu-clock") > 1e9);
}

}  // namespace cgmeter::test
