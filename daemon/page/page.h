#pragma once

#include <map>
#include <string>

#include "daemon/http/exchange.h"
#include "daemon/http/monitor_query.h"
#include "daemon/page/live_view.h"

namespace cgmeter {

/// Serves the live page's files and data. Does no work between requests. Use it on the HTTP thread
/// only.
class Page {
 public:
  using MaySeeProcesses = std::function<bool(const Request&)>;

  Page(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings, const Settings& settings,
       MaySeeProcesses may_see_processes);

  /// Keyed by the path below the route prefix.
  std::map<std::string, Route> routes();

 private:
  void serve_live(const ExchangePtr& exchange);
  void serve_processes(const ExchangePtr& exchange);
  void serve_status(const ExchangePtr& exchange);

  SharedReadings& readings_;
  LiveView live_;
  MaySeeProcesses may_see_processes_;
  MonitorQuery<std::string, std::set<std::string>> processes_;
  MonitorQuery<std::string> status_;
};

}  // namespace cgmeter
