#include "daemon/api/history.h"

namespace cgmeter {

ApiHistory::ApiHistory(EventLoop& http_loop, SharedReadings& readings)
    : readings_(readings),
      next_(http_loop, [this] { readings_.ask([this](const auto& reading) { add(reading); }); }),
      expiry_(http_loop, [this] { trim(); }) {}

void ApiHistory::await_next(Waiter waiter) {
  waiters_.push_back(std::move(waiter));
  if (waiters_.size() > 1) return;
  next_.arm(snapshots_.empty() ? Clock::duration()
                               : snapshots_.back()->monotonic_time + kShortestStep - Clock::now());
}

void ApiHistory::add(const std::shared_ptr<const Reading>& reading) {
  if (reading) snapshots_.push_back(std::make_shared<const Snapshot>(*reading));
  trim();
  for (const Waiter& waiter : std::exchange(waiters_, {})) waiter(reading != nullptr);
}

void ApiHistory::trim() {
  const Clock::time_point now = Clock::now();
  size_t bytes = 0;
  for (const auto& snapshot : snapshots_) bytes += snapshot->bytes;
  while (!snapshots_.empty()) {
    const Clock::time_point expires = snapshots_.front()->monotonic_time + kLongestAge;
    const bool fits = snapshots_.size() <= (bytes > kMaxBytes ? 2 : kMaxSnapshots);
    if (fits && expires > now) return expiry_.arm(expires - now);
    bytes -= snapshots_.front()->bytes;
    snapshots_.erase(snapshots_.begin());
  }
}

}  // namespace cgmeter
