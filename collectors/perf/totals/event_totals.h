#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "collectors/perf/totals/layout.h"
#include "collectors/perf/totals/scaling.h"
#include "collectors/tree/observers.h"

namespace cgmeter {

/// One cgroup's running totals. Backends add what they read, and each reading then scales the sum.
class EventTotals {
 public:
  /// Adds a difference between two reads. Even a zero difference marks the slot as counted.
  /// Does nothing for kNoSlot.
  void add(Slot slot, const Count& difference);
  void add(const EventTotals& unscaled);

  /// Scales what has been added to `slots`, and adds the result to `ancestors` as well.
  void add_to_ancestors(std::span<const Slot> slots, std::span<EventTotals* const> ancestors);

  /// Scales all counts that are still unscaled, and returns the totals, without ratios.
  std::vector<EventCounts::Cell> scale(const std::vector<PerfSeries>& all_series);

  /// While a kind is not being counted, its series are absent rather than frozen.
  void set_counting(PmuKind kind, bool counting) {
    counting_.at(static_cast<size_t>(kind)) = counting;
  }
  /// Null while no extra events are being counted.
  void set_extras(std::shared_ptr<const ExtraEvents> extras) { extras_ = std::move(extras); }
  const std::shared_ptr<const ExtraEvents>& extras() const { return extras_; }

 private:
  struct Entry {
    Scaler scaler;
    Count unscaled;
    Count total;  // scaled
    bool counted = false;
  };

  Entry& entry(Slot slot);
  bool is_counting(const PerfSeries& series) const;

  std::vector<Entry> entries_;
  std::array<bool, 3> counting_{};
  std::shared_ptr<const ExtraEvents> extras_;
};

/// The addresses of the values are stable.
using TotalsByCgroup = PerCgroup<EventTotals>;

}  // namespace cgmeter
