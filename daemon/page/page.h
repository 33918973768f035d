#pragma once

#include <functional>
#include <map>
#include <string>

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"
#include "daemon/page/live_writer.h"

namespace cgmeter {

/// The live page: its files, and the data that it asks for. Does no work and keeps no history
/// between requests. Belongs to the HTTP thread.
class Page {
 public:
  Page(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings);

  /// By the path below the prefix.
  std::map<std::string, Route> routes();

 private:
  void serve_live(const ExchangePtr& exchange);
  void serve_status(const ExchangePtr& exchange);

  SharedReadings& readings_;
  LiveWriter::Origin origin_;

  MonitorQuery<std::string> status_;
};

}  // namespace cgmeter
