#pragma once

#include <map>
#include <string>

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"
#include "daemon/page/live_writer.h"
#include "daemon/page/recent_verdicts.h"

namespace cgmeter {

/// Serves the live page's files and data. Does no work between requests. Use it on the HTTP thread
/// only.
class Page {
 public:
  Page(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings,
       const CollectorSet& collectors);

  /// Keyed by the path below the route prefix.
  std::map<std::string, Route> routes();

 private:
  void serve_live(const ExchangePtr& exchange);
  void serve_status(const ExchangePtr& exchange);

  SharedReadings& readings_;
  LiveWriter::Origin origin_;
  RecentVerdicts verdicts_;

  MonitorQuery<std::string> status_;
};

}  // namespace cgmeter
