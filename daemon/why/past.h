#pragma once

#include "config/times.h"
#include "daemon/remote/server.h"
#include "daemon/why/report.h"

namespace cgmeter {

/// The stretch of the past that `cgmeter why --prometheus` is asked about.
struct PastPeriod {
  WallTime end;
  /// Of the interval, or with `since` of each step.
  std::optional<std::chrono::nanoseconds> duration;
  std::optional<WallTime> since;   ///< asks for the episodes
  std::vector<std::string> scope;  ///< label matchers
};

/// As make_report(), from what a Prometheus has recorded. Throws BadInput for a name that no
/// workload had then, and Failure.
VerdictJson report_on_past(const RemoteServer& prometheus, const WhyQuestion& question,
                           const PastPeriod& period);

}  // namespace cgmeter
