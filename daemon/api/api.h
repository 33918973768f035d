#pragma once

#include <string>

#include "daemon/api/query.h"
#include "daemon/api/recent_readings.h"
#include "daemon/family_filter.h"

namespace cgmeter {

/// cAdvisor's REST API. It shows only the families that /metrics has. Use it on
/// the HTTP thread only.
class Api {
 public:
  Api(Monitor& monitor, EventLoop& http_loop, SharedReadings& readings, const FamilyFilter& filter,
      const Settings& settings);

  void handle(const ExchangePtr& exchange);

 private:
  struct PendingRequest {
    ExchangePtr exchange;
    ApiQuery query;
    Clock::time_point time = Clock::now();
    int waits = 0;  ///< how many readings the request has waited for
  };

  bool can_answer(const PendingRequest& asked) const;
  void answer_when_ready(PendingRequest asked);
  BodySource body_for(const ApiQuery& query) const;
  void answer_events(const PendingRequest& asked);

  size_t prefix_size_;
  bool shows_kills_;
  RecentReadings recent_;
  MonitorQuery<std::vector<CgroupEvent>> events_;
};

}  // namespace cgmeter
