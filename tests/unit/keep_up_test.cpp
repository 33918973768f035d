// Discovery goes on while a reading is taken.
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/fake_machine.h"

namespace cgmeter::test {
namespace {

void outlast_the_pause() {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

}  // namespace

TEST_CASE("only urgent watches and timers run in the middle of other work") {
  EventLoop loop;
  std::string ran;
  Timer normal(loop, [&] { ran += "normal "; });
  Timer urgent(
      loop, [&] { ran += "urgent "; }, Urgency::urgent);
  normal.arm({});
  urgent.arm({});
  loop.post([&] { ran += "posted "; });
  outlast_the_pause();
  REQUIRE(loop.urgent_work_is_due());
  loop.run_urgent();
  CHECK(ran == "urgent ");
}

TEST_CASE("a job that starts during a scrape is counted from its start, on a reused path too") {
  FakeMachine machine;
  for (int i = 0; i < 20; ++i) machine.make("/" + std::to_string(i));
  machine.make("/restarted");
  machine.start({"--perf.events=faults"});
  machine.run("/restarted", 0, 1);

  int reads = 0;
  machine.kernel.on_read = [&](const FakePerfKernel::Event& event) {
    if (event.cgroup.empty()) return;
    if (++reads == 1) {
      machine.make("/new");
      machine.remove("/restarted");
      machine.make("/restarted");
      machine.remove("/7");
    } else if (reads == 36) {
      machine.run("/new", 0, 10);
      machine.run("/restarted", 0, 10);
    }
    outlast_the_pause();
  };
  machine.scrape_at_once();
  REQUIRE(reads > 36);
  machine.kernel.on_read = {};
  const Metrics metrics = machine.scrape();
  CHECK(metrics.count("/new", "faults") == 10'000);
  CHECK(metrics.count("/restarted", "faults") == 11'000);
}

}  // namespace cgmeter::test
