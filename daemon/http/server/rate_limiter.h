#pragma once

#include <optional>

#include "base/event_loop.h"
#include "config/web_config.h"

namespace cgmeter {

/// The token bucket of `rate_limit`, which all clients share. It starts full.
class RateLimiter {
 public:
  /// Takes a token if there is one. `limit` may differ between calls. `now` must not go backwards.
  bool admits(const std::optional<RateLimit>& limit, Clock::time_point now);

 private:
  double taken_ = 0;  // the tokens that were missing from the bucket at `updated_`
  Clock::time_point updated_;
};

}  // namespace cgmeter
