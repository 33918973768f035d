#include "base/cpu_budget.h"

#include <vector>

#include "base/cpu_time.h"
#include "tests/support/catch.h"

namespace cgmeter::test {

using namespace std::chrono_literals;

TEST_CASE("a CPU account runs out and comes back") {
  CpuAccount account(CpuBudget(), 1s);
  const Clock::time_point now = Clock::now();
  account.charge(900ms, now);
  CHECK_FALSE(account.is_exhausted(now));
  account.charge(200ms, now);
  CHECK(account.pause({}, now) == 2200ms);
  CHECK(account.is_exhausted(now + 2100ms));
  CHECK_FALSE(account.is_exhausted(now + 2201ms));
  CHECK(account.debt(now + 24s) > 0s);
  CHECK(account.debt(now + 25s) == 0s);
}

TEST_CASE("any number of greedy accounts get under 5% of a core together, in equal parts") {
  const size_t count = GENERATE(1U, 2U, 7U);
  const CpuBudget budget;
  std::vector<CpuAccount> accounts(count, CpuAccount(budget));
  std::vector<Clock::duration> used(count);
  const Clock::time_point start = Clock::now();
  for (auto now = start; now < start + 100s; now += 1ms) {
    for (size_t i = 0; i < count; ++i) {
      if (accounts[i].is_exhausted(now)) continue;
      const auto step = 1ms * (i + 1);
      accounts[i].charge(step, now);
      used[i] += step;
    }
  }
  for (const Clock::duration each : used) {
    CHECK(each * count > 4000ms);
    CHECK(each * count < 4700ms);
  }
}

TEST_CASE("a nested CPU meter's time is charged once, to the inner account") {
  const CpuBudget budget;
  CpuAccount outer(budget);
  CpuAccount inner(budget);
  const Clock::time_point before = Clock::now();  // so that nothing more is repaid
  const Clock::duration unmetered = CpuMeter::unmetered_time();
  {
    const CpuMeter outer_meter(&outer);
    const CpuMeter inner_meter(&inner);
    for (const auto end = cpu_time() + 50ms; cpu_time() < end;) {
    }
  }
  CHECK(inner.debt(before) > 10 * outer.debt(before));
  CHECK(inner.debt(before) > 10 * (CpuMeter::unmetered_time() - unmetered));
}

}  // namespace cgmeter::test
