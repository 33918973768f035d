#include "daemon/http/server/rate_limiter.h"

#include <algorithm>
#include <utility>

namespace cgmeter {

bool RateLimiter::admits(const std::optional<RateLimit>& limit, Clock::time_point now) {
  if (!limit) return true;
  const auto burst = static_cast<double>(limit->burst);
  const std::chrono::duration<double, std::nano> passed = now - std::exchange(updated_, now);
  taken_ = std::max(0.0, std::min(taken_, burst) - passed / limit->interval);
  if (taken_ + 1 > burst) return false;
  ++taken_;
  return true;
}

}  // namespace cgmeter
