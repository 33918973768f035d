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

  /// The rates cover the time since `since`, which is the `milliseconds` of the viewer's previous
  /// view. Without that there are no rates.
  BodySource next(const Reading& reading, std::optional<uint64_t> since);

 private:
  PageSource source_;
  size_t max_culprits_;
  History history_;
};

/// docs/reference/http.md has the format.
std::string processes_json(const std::vector<Sampler::Process>& processes);

}  // namespace cgmeter
