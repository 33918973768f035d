#pragma once

#include "collectors/perf/perf_collector.h"
#include "daemon/stat/repeats.h"
#include "daemon/stat/report.h"
#include "daemon/stat/rows.h"
#include "daemon/stat/scope.h"

namespace cgmeter {

/// Formats a meter's counts as the options specify.
class StatReporter {
 public:
  /// Logs what won't be counted. Throws std::runtime_error if this process may not count at all,
  /// and BadInput if --metric-only leaves nothing.
  StatReporter(const StatOptions& options, const StatScope& scope, PerfStatus perf,
               const Meter& meter);

  /// For a command whose cgroup turns out to have no memory controller.
  void set_command_rss(std::optional<uint64_t> bytes) { command_rss_ = bytes; }
  /// Records the meter's totals as one run of -r. Later reports show the means over the runs.
  void add_run();
  uint64_t runs() const { return repeats_.runs(); }

  std::string text(StatReport::Kind kind);

 private:
  void warn_of_shortfalls() const;
  void warn_of_nesting() const;
  RowMaker row_maker() const;
  StatReport make_report(StatReport::Kind kind, bool of_means) const;
  void add_tool_rows(const Usage& usage, double seconds, size_t place, StatBlock& block) const;
  std::string remark_on(const MeteredCgroup& metered) const;

  const StatOptions& options_;
  const StatScope& scope_;
  PerfStatus perf_;
  const Meter& meter_;
  std::optional<uint64_t> command_rss_;
  Repeats repeats_;
  std::vector<double> run_seconds_;
  bool has_header_ = false;
};

}  // namespace cgmeter
