#include "daemon/http/server/rate_limiter.h"

#include "tests/support/catch.h"

namespace cgmeter {
namespace {

using namespace std::chrono_literals;

/// How many of a hundred requests at that moment pass.
int admitted_at(RateLimiter& limiter, const RateLimit& limit, Clock::duration time) {
  int admitted = 0;
  for (int request = 0; request < 100; ++request) {
    admitted += limiter.admits(limit, Clock::time_point(time)) ? 1 : 0;
  }
  return admitted;
}

}  // namespace

TEST_CASE("the rate limit starts full, gains one request an interval, and holds only its burst") {
  RateLimiter limiter;
  const RateLimit limit{4s, 3};
  CHECK(admitted_at(limiter, limit, 0s) == 3);
  CHECK(admitted_at(limiter, limit, 3s) == 0);
  CHECK(admitted_at(limiter, limit, 4s) == 1);  // the refused requests cost nothing
  CHECK(admitted_at(limiter, limit, 14s) == 2);
  CHECK(admitted_at(limiter, limit, 16s) == 1);
  CHECK(admitted_at(limiter, limit, 24h) == 3);
}

TEST_CASE("a rate limit that is lowered leaves no debt") {
  RateLimiter limiter;
  CHECK(admitted_at(limiter, {1s, 50}, 0s) == 50);
  CHECK(admitted_at(limiter, {1s, 2}, 0s) == 0);
  CHECK(admitted_at(limiter, {1s, 2}, 1s) == 1);
}

}  // namespace cgmeter
