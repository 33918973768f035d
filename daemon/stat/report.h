#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "daemon/stat/meter.h"
#include "metrics/count.h"

namespace cgmeter {

/// A CPU, core, die, socket or node, or with Aggregation::total all of them.
struct StatPlace {
  std::string name;  ///< as in perf: "CPU3", "S0-D0-C1", "N0"
  size_t cpus = 0;
};

struct StatMetric {
  double value = 0;
  std::string unit;
  bool percent = false;       ///< the table then writes a % sign
  bool per_cpu_time = false;  ///< a rate per second of CPU time, not of wall time
  /// The heading for --metric-only; empty if that flag omits the metric.
  std::string column;
};

struct StatRow {
  enum Kind { counted, not_counted, not_supported, metric_only };

  Kind kind = counted;
  size_t place = 0;  ///< in StatReport::places
  std::string event;
  Count count;
  bool is_clock = false;  ///< it counts ns, which are shown as msec
  std::optional<StatMetric> metric;
  std::string_view tool_unit;
  double spread = 0;  ///< with -r: the standard error of the mean, in percent of the mean

  std::string_view unit() const { return is_clock ? "msec" : tool_unit; }
};

/// A part of a cgroup's wall time.
struct StatTime {
  std::string event;  ///< for CSV and JSON
  std::string title;  ///< for the table
  std::optional<uint64_t> nanoseconds;
  std::string why_unknown;
};

/// All that is reported on one cgroup.
struct StatBlock {
  std::string label;
  std::string id;
  std::string remark;
  std::vector<StatRow> rows;
  std::vector<StatTime> times;
  double timed_seconds = 0;
  std::optional<MemoryPeak> memory;
  bool idle = false;  ///< it did nothing that was measured
};

/// One interval, or the totals.
struct StatReport {
  enum Kind {
    whole,  ///< there are no intervals
    interval,
    summary,  ///< the totals after intervals
  };

  Kind kind = whole;
  double time = 0;     ///< when it ends, in seconds since the measurement began
  double seconds = 0;  ///< its length
  Aggregation aggregation = Aggregation::total;
  std::vector<StatPlace> places;
  std::vector<StatBlock> blocks;

  /// The number of runs of -r; if above 0, the values are means over the runs, and the rows have a
  /// spread.
  uint64_t runs = 0;
  double seconds_spread = 0;        ///< as StatRow::spread
  std::vector<double> run_seconds;  ///< for --table
};

/// With `time_rows`, the split of wall time follows the events.
std::string format_stat_csv(const StatReport& report, const std::string& separator, bool time_rows);
std::string format_stat_json(const StatReport& report, bool time_rows);
/// For --metric-only: a line for each cgroup and place, with these columns.
std::string format_metric_header(const StatReport& report, const std::vector<std::string>& columns,
                                 const std::string& separator);
std::string format_metric_csv(const StatReport& report, const std::vector<std::string>& columns,
                              const std::string& separator);
std::string format_metric_json(const StatReport& report, const std::vector<std::string>& columns);
/// With `fold_idle`, idle cgroups are left out, and one line gives their number.
std::string format_stat_table(const StatReport& report, bool fold_idle, bool big_numbers = true);

}  // namespace cgmeter
