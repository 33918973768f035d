#pragma once

#include <cmath>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "config/times.h"
#include "daemon/remote/server.h"

namespace cgmeter {

/// The evaluation timestamps of a range query: `steps` + 1 points, `step` apart, the last of which
/// is `end`. A "point" in this directory is an index into these timestamps.
struct TimeGrid {
  WallTime end;
  std::chrono::milliseconds step{1000};
  size_t steps = 0;

  std::chrono::milliseconds length() const { return step * static_cast<int64_t>(steps); }
  WallTime start() const { return end - length(); }
};

/// A value for each point of a TimeGrid, or NaN where there is none.
using GridValues = std::vector<double>;

inline bool is_known(double value) {
  return !std::isnan(value);
}

struct RecordedSeries {
  std::map<std::string, std::string, std::less<>> labels;
  GridValues values;

  /// Empty if the series lacks the label.
  const std::string& label(std::string_view name) const;
};

using QueryResult = std::vector<RecordedSeries>;

/// Starts a range query on another thread. The future's get() throws Failure if the request fails,
/// or if the server marks its response as partial. `server` must outlive the future.
std::future<QueryResult> query_range(const RemoteServer& server, std::string query,
                                     const TimeGrid& grid);

}  // namespace cgmeter
