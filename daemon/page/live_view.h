#pragma once

#include "collectors/sampler/sampler.h"
#include "daemon/page/live_writer.h"
#include "metrics/interval/history.h"

namespace cgmeter {

inline constexpr const char* kLivePath = "/page/live.json";
inline constexpr const char* kProcessesPath = "/page/processes.json";

/// Turns successive readings into what the page and `cgmeter top` show.
class LiveView {
 public:
  explicit LiveView(const Settings& settings);

  /// Returns the JSON for `reading`. `since` is the `milliseconds` member of the JSON that this
  /// client received last, and the rates cover the time from then until `reading`. Without `since`,
  /// the JSON has no rates.
  BodySource next(const Reading& reading, std::optional<uint64_t> since);

 private:
  PageSource source_;
  size_t max_culprits_;
  History history_;
};

/// docs/reference/http.md has the format.
std::string processes_json(const std::vector<WorkloadTasks::Process>& processes);

}  // namespace cgmeter
