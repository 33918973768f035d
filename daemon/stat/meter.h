#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/monitor.h"
#include "metrics/families.h"
#include "metrics/interval/history.h"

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

/// Where a cgroup's time went, in ns. Unset values were not measured.
struct UsedTimes {
  std::optional<uint64_t> user;
  std::optional<uint64_t> system;
  std::optional<uint64_t> throttled;
  std::optional<uint64_t> cpu_wait;   ///< some task waited for a CPU
  std::optional<uint64_t> cpu_stall;  ///< some task waited for a CPU, and none ran
  std::optional<uint64_t> memory_wait;
  std::optional<uint64_t> io_wait;

  bool operator==(const UsedTimes&) const = default;
};

/// Each field of UsedTimes, with the counter that it comes from.
inline constexpr auto kTimeSources =
    std::to_array<std::pair<std::optional<uint64_t> UsedTimes::*, const Family*>>(
        {{&UsedTimes::user, &kCpuUser},
         {&UsedTimes::system, &kCpuSystem},
         {&UsedTimes::throttled, &kCfsThrottled},
         {&UsedTimes::cpu_wait, &kCpuPressure},
         {&UsedTimes::cpu_stall, &kCpuStalled},
         {&UsedTimes::memory_wait, &kMemoryPressure},
         {&UsedTimes::io_wait, &kIoPressure}});

/// What one cgroup did in a period.
struct Usage {
  SeriesCounts counts;  ///< scaled
  UsedTimes times;
  /// The wall time that `times` cover: shorter if the cgroup was created or removed in the period.
  double timed_seconds = 0;
  std::optional<MemoryPeak> memory;

  /// Sums the counts and the times, and takes the higher peak.
  Usage& operator+=(const Usage& more);
};

/// One cgroup path during a measurement. If the path is removed and recreated, the cgroups are
/// summed.
struct MeteredCgroup {
  std::shared_ptr<const Identity> identity;  ///< of the newest cgroup at the path
  bool removed = false;
  bool in_interval = true;  ///< the cgroup existed during some of the current interval
  Usage interval;
  Usage total;
};

/// Adds up the intervals between a monitor's readings, starting at construction.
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
  void add(const Interval& interval);
  double seconds_since(Clock::time_point then) const {
    return std::chrono::duration<double>(latest_->monotonic_time() - then).count();
  }

  Monitor& monitor_;
  History history_;
  ReadingPtr latest_;
  std::map<std::string, MeteredCgroup> by_id_;
  Clock::time_point started_;
  Clock::time_point interval_started_;
};

}  // namespace cgmeter
