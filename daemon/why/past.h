#pragma once

#include "config/times.h"
#include "daemon/remote/server.h"
#include "daemon/why/report.h"

namespace cgmeter {

/// The time range that `cgmeter why --prometheus` is asked about.
struct PastPeriod {
  WallTime end;
  /// The length of the interval or, if `since` is set, the length of each step.
  std::optional<std::chrono::nanoseconds> duration;
  std::optional<WallTime> since;   ///< if set, list the episodes from then until `end`
  std::vector<std::string> scope;  ///< label matchers
};

/// As make_report(), but from the series that a Prometheus has stored. Throws BadInput for a name
/// that matches no workload in the period, and Failure if a query fails or finds too little data.
VerdictJson report_on_past(const RemoteServer& prometheus, const WhyQuestion& question,
                           const PastPeriod& period);

}  // namespace cgmeter
