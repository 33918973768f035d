#pragma once

#include <deque>
#include <vector>

#include "metrics/interval/interval.h"

namespace cgmeter {

/// Keeps earlier readings for one consumer, such as the page. The copies have only the families
/// that the consumer passes to the constructor.
class History {
 public:
  struct Limits {
    /// If nonzero, the kept readings are spread over this much time, so that a client that reads
    /// often doesn't shorten another client's interval. If zero, the latest readings are kept.
    Clock::duration window{};
    Clock::duration max_age = Clock::duration::max();
    size_t max_readings = 1;
    /// Lowers max_readings if the readings are large. Two readings are always allowed.
    size_t max_bytes = SIZE_MAX;
  };

  using Families = std::optional<std::vector<const Family*>>;
  static constexpr std::nullopt_t kAllFamilies = std::nullopt;

  History(Families families, const Limits& limits)
      : families_(std::move(families)), limits_(limits) {}

  /// The interval that ends at `later`. It starts at the newest kept reading that is no later than
  /// `start`, or else at the oldest.
  Interval since(Clock::time_point start, const Reading& later) const;
  /// The interval that ends at `later` and covers the window, as far as the readings reach back.
  Interval up_to(const Reading& later) const {
    return since(later.monotonic_time() - limits_.window, later);
  }

  /// Keeps a copy of the reading, unless the newest kept one is too recent. Drops what has expired.
  void add(const Reading& reading);
  /// Drops the readings that are older than max_age. Returns when the next one expires.
  std::optional<Clock::time_point> expire(Clock::time_point now);
  void set_window(Clock::duration window) { limits_.window = window; }

  /// The oldest first.
  const std::deque<ReadingPtr>& readings() const { return kept_; }

 private:
  Families families_;
  Limits limits_;
  std::deque<ReadingPtr> kept_;
};

}  // namespace cgmeter
