#pragma once

#include <functional>
#include <vector>

#include "daemon/api/snapshot.h"
#include "daemon/http/monitor_query.h"

namespace cgmeter {

/// The snapshots that the API's requests have caused. It takes none unasked, and forgets them all
/// soon after the last request. Use it on the HTTP thread only.
class ApiHistory {
 public:
  /// As cAdvisor's housekeeping. It also bounds what a client that asks for each container costs.
  static constexpr std::chrono::seconds kShortestStep{1};
  static constexpr std::chrono::minutes kLongestAge{2};
  static constexpr size_t kMaxSnapshots = 16;
  /// A response holds them all until it has been read. Two are kept whatever their size.
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  /// Its argument is false if the reading failed.
  using Waiter = std::function<void(bool)>;

  ApiHistory(EventLoop& http_loop, SharedReadings& readings);

  const Snapshots& snapshots() const { return snapshots_; }
  /// Calls back once another snapshot has been added.
  void await_next(Waiter waiter);

 private:
  void add(const std::shared_ptr<const Reading>& reading);
  void trim();

  SharedReadings& readings_;
  Snapshots snapshots_;
  std::vector<Waiter> waiters_;
  Timer next_;
  Timer expiry_;
};

}  // namespace cgmeter
