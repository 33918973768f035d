// Since Linux 6.12 a thread that is moved just after it has gone to sleep keeps a stamp as if it
// were waiting. The kernel's own run_delay then has the sleep, so it is no reference here.
#include <fmt/core.h>

#include <csignal>
#include <list>
#include <thread>

#include "tests/support/sched_scene.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

bool is_asleep(pid_t pid) {
  return read_file(fmt::format("/proc/{}/stat", pid)).or_throw().find(") S ") != std::string::npos;
}

/// Processes that have run beside a hog on CPU 0, and were moved to CPU 1 as they fell asleep.
class MovedSleepers {
 public:
  explicit MovedSleepers(const RealCgroups& cgroups) {
    const Crowd hog(cgroups, "sleepers", 0);
    hog.start();
    for (int i = 0; i < 24; ++i) {
      const Crowd& sleeper = sleepers_.emplace_back(cgroups, "sleepers", 0, [i](Crowd&) {
        std::signal(SIGUSR1, [](int /*signal*/) {});
        Crowd::burn(1ms * (1 + i % 8));
        ::pause();
      });
      sleeper.start();
      while (!is_asleep(sleeper.pid())) {
      }
      pin_process(sleeper.pid(), 1);
    }
  }

  /// Wakes them one by one, and compares the wait that they are charged with the time that takes.
  void check_waking(Daemon& daemon) const {
    require_scheduler_followed(daemon);
    const Crowd& any = sleepers_.front();
    const double before = waited(daemon.scrape(), any);
    double run_delay = 0;
    const auto start = std::chrono::steady_clock::now();
    for (const Crowd& sleeper : sleepers_) {
      const double earlier = sleeper.account().wait;
      ::kill(sleeper.pid(), SIGUSR1);
      while (sleeper.rounds() == 0 || !is_asleep(sleeper.pid())) sleep_for(1ms);
      run_delay += sleeper.account().wait - earlier;
    }
    const double awake = seconds_since(start);
    const double wait = waited(daemon.scrape(), any) - before;
    fmt::print("measured: moved sleepers: {:.3f} s of wait, {:.3f} s of run_delay\n", wait,
               run_delay);
    CHECK(wait < awake);
  }

 private:
  std::list<Crowd> sleepers_;
};

}  // namespace

TEST_CASE("the sleep of a thread that is moved while it sleeps is no wait", "[sched]") {
  NEEDS_SCHED();
  SchedScene scene;
  const Crowd first_hog(scene.cgroups, "pod/first", 0);
  const Crowd second_hog(scene.cgroups, "pod/second", 1);
  const Crowd sleeper(scene.cgroups, "pod/sleeper", 0, [](Crowd&) {
    Crowd::burn(10ms);
    sleep_for(100ms);
  });
  scene.start({&first_hog, &second_hog});
  const auto start = std::chrono::steady_clock::now();
  sleeper.start();
  for (int moves = 0; seconds_since(start) < 2; sleep_for(500us))
    pin_process(sleeper.pid(), ++moves % 2);
  for (const Crowd* crowd : {&sleeper, &first_hog, &second_hog}) crowd->stop();
  const double awake = seconds_since(start) - 0.1 * sleeper.rounds();
  const double wait = waited(scene.daemon.scrape(), sleeper);
  fmt::print("measured: a moved sleeper: {:.3f} s of wait, {:.3f} s of run_delay\n", wait,
             sleeper.account().wait);
  CHECK(wait > 0);
  CHECK(wait < awake);
}

TEST_CASE("a sleep that began before the daemon is no wait", "[sched]") {
  NEEDS_SCHED();
  const RealCgroups cgroups{Controller::cpu};
  const MovedSleepers sleepers(cgroups);
  sleep_for(1s);
  Daemon daemon({cgroups.only(), "--no-collector.perf", "--collector.contention"});
  sleepers.check_waking(daemon);
}

TEST_CASE("the sleep of a thread whose entry was evicted is no wait", "[sched][long]") {
  NEEDS_SCHED();
  SchedScene scene;
  scene.cgroups.make("sleepers");
  scene.start({});
  const MovedSleepers sleepers(scene.cgroups);
  // More than the map of threads holds.
  const long count = 2 * (12'288 + 128 * ::sysconf(_SC_NPROCESSORS_ONLN));
  for (long i = 0; i < count; ++i) std::thread([] {}).join();
  sleepers.check_waking(scene.daemon);
}

}  // namespace cgmeter::test
