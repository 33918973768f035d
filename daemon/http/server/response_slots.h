#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "daemon/http/server/connection.h"

namespace cgmeter {

/// Limits how many large responses are in progress at once, and so bounds their memory. Each
/// response holds a slot. Each Lane has its own slots and queue, so a scrape never waits for the
/// REST API. When a request waits for a full lane, the client that has stalled its response the
/// longest is evicted.
class ResponseSlots {
 public:
  using Evict = std::function<void(MHD_Connection*)>;

  static constexpr size_t kMaxSlots = 32;
  static constexpr size_t kMaxApiSlots = 2;

  explicit ResponseSlots(Evict evict) : evict_(std::move(evict)) {}

  /// Sets the number of slots to what fits in `budget` bytes, if each slot holds a reading of
  /// `reading_bytes` and a compressor. There are always at least two slots for the main lane and
  /// one for the API. Thread-safe.
  void fit(uint64_t budget, uint64_t reading_bytes);

  void queue(Lane lane, std::shared_ptr<PendingExchange> exchange, std::function<void()> proceed);
  /// Lets waiters proceed while there are slots. Returns whether any is still waiting.
  bool admit();

 private:
  struct Waiter {
    std::shared_ptr<PendingExchange> exchange;
    std::function<void()> proceed;
  };
  struct Queue {
    std::vector<std::shared_ptr<PendingExchange>> in_progress;
    std::deque<Waiter> waiters;
    bool newest_goes_next = false;
  };

  void admit(Queue& queue, size_t slots);
  bool evict_stalled(Queue& queue, size_t slots);

  Evict evict_;
  std::atomic<size_t> slots_ = kMaxSlots;
  Queue main_;
  Queue api_;
};

}  // namespace cgmeter
