#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "collectors/perf/layout.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// One cgroup's counts. Backends add what they read; each scrape then closes an interval.
class Tally {
 public:
  struct Values {
    Count total;   ///< scaled, since counting began
    Count latest;  ///< scaled, in the interval that was closed last
    double ratio;  ///< running / enabled in the latest interval in which the cgroup ran
  };

  /// Adds a difference between two reads. Even an empty one shows that the slot is counted.
  void add(Slot slot, const Count& difference);
  void add(const Tally& unscaled);

  /// Scales what has been added to `slots`, and credits that to `ancestors` as well.
  void pass_up(std::span<const Slot> slots, std::span<Tally* const> ancestors);

  /// Scales the rest, and adds the interval to the totals.
  void close_interval(const std::vector<PerfSeries>& all_series);

  /// Nothing if the series is not being counted for this cgroup.
  std::optional<Values> values(const PerfSeries& series) const;

  /// Whether series of a kind are current. One that is not stays absent rather than stand still.
  void set_counting(Pmu::Kind kind, bool counting) { counting_.at(kind) = counting; }

 private:
  struct Entry {
    Scaler scaler;
    Count unscaled;
    Count scaled;  // in the open interval
    Count latest;
    Count total;
    double ratio = 0;  // of the whole series, in its first slot
    bool counted = false;
  };

  Entry& entry(Slot slot);

  std::vector<Entry> entries_;
  std::array<bool, 3> counting_{};
};

/// The addresses of its values are stable.
using Tallies = std::unordered_map<const Cgroup*, Tally>;

}  // namespace cgmeter
