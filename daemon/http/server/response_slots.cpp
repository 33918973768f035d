#include "daemon/http/server/response_slots.h"

#include <algorithm>

namespace cgmeter {

void ResponseSlots::fit(uint64_t budget, uint64_t reading_bytes) {
  constexpr uint64_t kEncoderBytes = uint64_t{3} << 19;  // 1.5 MiB for zstd, the largest encoder
  const uint64_t in_both_lanes = budget / (reading_bytes + kEncoderBytes);
  slots_ = std::clamp<uint64_t>(in_both_lanes, 2 + kMaxApiSlots, kMaxSlots + kMaxApiSlots) -
           kMaxApiSlots;
}

void ResponseSlots::queue(Lane lane, std::shared_ptr<PendingExchange> exchange,
                          std::function<void()> proceed) {
  (lane == Lane::api ? api_ : main_).waiters.push_back({std::move(exchange), std::move(proceed)});
}

bool ResponseSlots::admit() {
  // The API gets few slots so that it can't slow scrapes down much. Its JSON takes many times the
  // CPU of a scrape's text, one thread writes both, and every response in progress writes a piece
  // between any two pieces of a scrape.
  const size_t slots = slots_;
  admit(main_, slots);
  admit(api_, slots > 2 ? kMaxApiSlots : 1);
  return !main_.waiters.empty() || !api_.waiters.empty();
}

void ResponseSlots::admit(Queue& queue, size_t slots) {
  std::erase_if(queue.in_progress, [](const auto& exchange) { return exchange->is_over(); });
  std::erase_if(queue.waiters, [](const Waiter& waiter) { return waiter.exchange->is_over(); });
  while (!queue.waiters.empty()) {
    while (queue.in_progress.size() >= slots) {
      if (!evict_stalled(queue, slots)) return;
    }
    // Alternate between newest and oldest: a new scrape needn't wait behind a long queue, and no
    // waiter starves.
    queue.newest_goes_next = !queue.newest_goes_next;
    const auto next =
        queue.newest_goes_next ? std::prev(queue.waiters.end()) : queue.waiters.begin();
    const Waiter waiter = std::move(*next);
    queue.waiters.erase(next);
    queue.in_progress.push_back(waiter.exchange);
    waiter.proceed();
  }
}

bool ResponseSlots::evict_stalled(Queue& queue, size_t slots) {
  // Tolerate a shorter stall when many requests are waiting.
  Clock::duration longest =
      std::chrono::milliseconds(queue.waiters.size() > 2 * std::max<size_t>(slots, 4) ? 100 : 500);
  std::shared_ptr<PendingExchange> slowest;
  for (const auto& exchange : queue.in_progress) {
    if (const Clock::duration stalled_for = exchange->stalled_for(); stalled_for > longest) {
      longest = stalled_for;
      slowest = exchange;
    }
  }
  if (!slowest) return false;
  evict_(slowest->connection());
  std::erase(queue.in_progress, slowest);
  return true;
}

}  // namespace cgmeter
