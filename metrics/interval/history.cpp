#include "metrics/interval/history.h"

#include <algorithm>

namespace cgmeter {

Interval History::since(Clock::time_point start, const Reading& later) const {
  ReadingPtr earlier;
  for (const ReadingPtr& kept : kept_) {
    if (kept->monotonic_time() >= later.monotonic_time()) break;
    if (!earlier || kept->monotonic_time() <= start) earlier = kept;
  }
  return {earlier, later};
}

void History::add(const Reading& reading) {
  const Clock::time_point now = reading.monotonic_time();
  expire(now);
  const auto copy = [&] {
    return std::make_shared<const Reading>(families_ ? reading.copy_with(*families_) : reading);
  };
  const auto that_fit = [&] {
    return std::clamp<size_t>(limits_.max_bytes / kept_.back()->bytes(), 1, limits_.max_readings);
  };
  if (limits_.window == Clock::duration::zero()) {
    kept_.push_back(copy());
    while (kept_.size() > std::min(std::max<size_t>(that_fit(), 2), limits_.max_readings))
      kept_.pop_front();
    return;
  }
  while (kept_.size() > 1 && now - kept_[1]->monotonic_time() >= limits_.window) kept_.pop_front();
  if (kept_.empty() ||
      now - kept_.back()->monotonic_time() >= limits_.window / static_cast<int>(that_fit()))
    kept_.push_back(copy());
}

std::optional<Clock::time_point> History::expire(Clock::time_point now) {
  while (!kept_.empty() && now - kept_.front()->monotonic_time() >= limits_.max_age)
    kept_.pop_front();
  if (kept_.empty() || limits_.max_age == Clock::duration::max()) return std::nullopt;
  return kept_.front()->monotonic_time() + limits_.max_age;
}

}  // namespace cgmeter
