#pragma once

#include "daemon/stat/report.h"
#include "daemon/stat/scope.h"

namespace cgmeter {

/// Formats a meter's counts as the options specify.
class StatReporter {
 public:
  /// Logs what won't be counted. Throws std::runtime_error if this process may not count at all.
  StatReporter(const StatOptions& options, const StatScope& scope, PerfStatus perf,
               const Meter& meter);

  std::string text(StatReport::Kind kind) const;

 private:
  void warn_of_shortfalls() const;
  void warn_of_nesting() const;
  StatReport make_report(StatReport::Kind kind) const;
  std::string remark_on(const MeteredCgroup& metered) const;

  const StatOptions& options_;
  const StatScope& scope_;
  PerfStatus perf_;
  const Meter& meter_;
};

}  // namespace cgmeter
