#pragma once

#include <map>
#include <string>

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"
#include "daemon/page/live_writer.h"
#include "metrics/interval/history.h"

namespace cgmeter {

/// Serves the live page's files and data. Does no work between requests. Use it on the HTTP thread
/// only.
class Page {
 public:
  Page(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings, const Settings& settings);

  /// Keyed by the path below the route prefix.
  std::map<std::string, Route> routes();

 private:
  void serve_live(const ExchangePtr& exchange);
  BodySource live_view(const Reading& reading, std::optional<Clock::time_point> previous);
  void serve_status(const ExchangePtr& exchange);

  SharedReadings& readings_;
  PageSource source_;
  size_t max_culprits_;
  History history_;
  MonitorQuery<std::string> status_;
};

}  // namespace cgmeter
