#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/monitor.h"
#include "metrics/event_counts.h"

namespace cgmeter {

struct MemoryPeak {
  enum Source {
    sampled,  ///< the highest reading, since the kernel's peak is from before the period
    kernel,
    largest_process,  ///< of a command whose cgroup has no memory controller
  };

  uint64_t bytes = 0;
  Source source = sampled;

  auto operator<=>(const MemoryPeak&) const = default;
};

/// What one cgroup did in a period. Unset values were not measured.
struct Usage {
  enum Time { user, system, throttled, cpu_wait, memory_wait, io_wait };
  static constexpr size_t kTimes = 6;
  using Times = std::array<std::optional<uint64_t>, kTimes>;  ///< ns

  SeriesCounts counts;  ///< scaled
  Times times;
  /// The wall time that `times` cover: shorter if the cgroup was created or removed in the period.
  double timed_seconds = 0;
  std::optional<MemoryPeak> memory;
};

/// One cgroup path during a measurement. If it is removed and recreated, its instances are summed.
struct MeteredCgroup {
  std::shared_ptr<const Identity> identity;
  bool removed = false;
  bool in_interval = true;  ///< it existed during some of the current interval
  Usage interval;
  Usage total;

  Usage::Times last_times;  ///< the kernel's totals, as of `last_timed`
  Clock::time_point last_timed;
  std::optional<uint64_t> last_peak;  ///< the kernel's, in bytes
  bool is_new = false;                ///< created during the measurement, so its totals began at 0
};

void add_counts(SeriesCounts& sum, const SeriesCounts& counts);

/// Accumulates the differences between a monitor's readings, starting at construction.
class Meter {
 public:
  /// The monitor must have been started.
  explicit Meter(Monitor& monitor);

  /// Takes a reading, and adds what is new to the interval and to the totals.
  void sample();
  /// Resets the interval counts, and forgets removed cgroups unless `keep` accepts them.
  void start_interval(const std::function<bool(const MeteredCgroup&)>& keep);

  /// Starts the measurement anew, at the latest reading, for the cgroups that `which` accepts.
  void restart(const std::function<bool(const MeteredCgroup&)>& which);

  const std::map<std::string, MeteredCgroup>& cgroups() const { return by_id_; }
  const Reading& latest() const { return *latest_; }
  Clock::time_point started() const { return started_; }
  double total_seconds() const { return seconds_since(started_); }
  double interval_seconds() const { return seconds_since(interval_started_); }

 private:
  /// `earlier` is null for the first reading, which only sets the starting point.
  void add_reading(const Reading* earlier);
  void add_times(MeteredCgroup& metered, const Usage::Times& times) const;
  double seconds_since(Clock::time_point then) const {
    return std::chrono::duration<double>(latest_->monotonic_time() - then).count();
  }

  Monitor& monitor_;
  std::shared_ptr<const Reading> latest_;
  std::map<std::string, MeteredCgroup> by_id_;
  Clock::time_point started_;
  Clock::time_point interval_started_;
};

}  // namespace cgmeter
