#include "collectors/tree/storm_guard.h"

#include "tests/support/catch.h"

namespace cgmeter::test {
namespace {

using namespace std::chrono_literals;

/// Each notification costs a millisecond, and a muted subtree sends none.
struct StormyHost {
  void notify(const std::string& path) {
    now += 1ms;
    if (!guard.muted().empty() && guard.time_until_unmute(now) == 0s) guard.unmute_all();
    if (guard.is_muted(path)) return;
    used += 1ms;
    guard.charge(path, 1ms, now);
  }

  StormGuard guard{CpuBudget()};
  Clock::time_point now = Clock::now();
  Clock::duration used{};
};

}  // namespace

TEST_CASE_METHOD(StormyHost,
                 "a storm gets under 5% however it is spread, and no neighbour is muted",
                 "[long]") {
  const int shape = GENERATE(0, 1, 2, 3, 4);
  CAPTURE(shape);
  const auto path_of = [&](int turn) {
    const std::array<int, 5> numbers{0, turn % 3, turn % 1000, turn / 30, turn};
    return "/pods/noisy/" + std::string(shape == 4 ? 8000 : 0, 'x') +
           std::to_string(numbers.at(static_cast<size_t>(shape)));
  };
  for (int turn = 0; turn < 100'000; ++turn) {
    notify(path_of(turn));
    if (turn % 1000 != 0) continue;
    REQUIRE_FALSE(guard.is_muted("/pods/noisy-neighbour"));
    notify("/pods/noisy-neighbour");
  }
  CHECK(used > 3500ms);
  CHECK(used < 4700ms);
}

TEST_CASE_METHOD(StormyHost, "many muted cgroups of one workload widen no other mute") {
  guard.charge_unattributed(10s, now);  // so that nothing is unmuted
  for (const char* path : {"/pods/x/a", "/pods/x/b", "/pods/x/c", "/pods/y", "/pods/x"}) {
    while (!guard.is_muted(path)) notify(path);
  }
  CHECK(guard.muted() == StormGuard::Paths{"/pods/x", "/pods/y"});
}

TEST_CASE_METHOD(StormyHost, "a burst, and a steady 1%, mute nobody") {
  for (int turn = 0; turn < 90; ++turn) notify("/pods/a");
  for (int turn = 0; turn < 10'000; ++turn) {
    now += 100ms;
    notify("/pods/a");
  }
  CHECK(used == 10'090ms);
}

TEST_CASE_METHOD(StormyHost, "the work of a release doesn't mute again by itself") {
  while (guard.muted().empty()) notify("/big");
  now += guard.time_until_unmute(now);
  CHECK(guard.unmute_all() == StormGuard::Paths{"/big"});
  guard.charge_unattributed(1s, now);
  notify("/big");
  CHECK(guard.muted().empty());
}

}  // namespace cgmeter::test
