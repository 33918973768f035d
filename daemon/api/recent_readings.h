#pragma once

#include <functional>
#include <vector>

#include "daemon/api/api_reading.h"
#include "daemon/http/monitor_query.h"
#include "metrics/interval/history.h"

namespace cgmeter {

/// Takes the readings that the API's requests need, and keeps them for a while. A reading is taken
/// only when a request needs it. Use this class on the HTTP thread only.
class RecentReadings {
 public:
  /// The shortest time between two readings, which equals cAdvisor's housekeeping interval. This
  /// also bounds the cost of a client that sends a request for each container.
  static constexpr std::chrono::seconds kShortestStep{1};

  /// The argument is false if the reading failed.
  using Waiter = std::function<void(bool)>;

  /// `without` is the collectors that /metrics leaves out.
  RecentReadings(EventLoop& http_loop, SharedReadings& readings, CollectorSet without);

  const ApiReadings& readings() const { return indexed_; }
  /// Calls back once another reading has been added.
  void await_next(Waiter waiter);

 private:
  void add(const ReadingPtr& reading);
  void expire();

  SharedReadings& source_;
  ReadingRequest request_;
  History history_;
  ApiReadings indexed_;  // one for each reading of history_
  std::vector<Waiter> waiters_;
  Timer next_;
  Timer expiry_;
};

}  // namespace cgmeter
