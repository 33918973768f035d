#pragma once

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metrics/reading.h"
#include "metrics/wait_cause.h"

namespace cgmeter {

/// Another workload, and how much it had to do with something.
struct Party {
  std::string name;
  std::string id;
  double amount = 0;
};

/// What a verdict needs of one cgroup. Each value is in the unit of its family.
struct CgroupVitals {
  enum Figure {
    cpu,
    throttled,
    periods,
    throttled_periods,
    cpu_pressure,
    memory_pressure,
    io_pressure,
    pages_scanned,
    file_refaults,
    anon_refaults,
    limit_hits,
    high_hits,
    bytes_read,
    bytes_written,
    oom_kills,
    refused_forks,
    // The rest are gauges.
    quota,
    period,
    memory_usage,
    memory_limit,
  };
  static constexpr size_t kFigures = memory_limit + 1;

  std::shared_ptr<const Identity> identity;
  bool is_workload = false;
  bool gone = false;
  std::array<std::optional<double>, kFigures> figures;
  std::optional<ByWaitCause<double>> waits;
  std::vector<Party> culprits;
  std::map<std::string, double> disk_bytes;  ///< read and written, by device
  std::map<std::string, double> formulas;    ///< of the perf groups, by name
};

/// The part of a Reading that verdicts are made from, which is small enough to keep.
struct Vitals {
  explicit Vitals(const Reading& reading);

  std::chrono::system_clock::time_point time;
  std::chrono::steady_clock::time_point monotonic_time;
  std::map<std::string, CgroupVitals, std::less<>> cgroups;  ///< by id
};

/// One cgroup between two readings.
class Interval {
 public:
  /// `earlier` is null for a cgroup that is new since then.
  Interval(const CgroupVitals* earlier, const CgroupVitals& later, double seconds)
      : earlier_(earlier), later_(&later), seconds_(seconds) {}

  const CgroupVitals& later() const { return *later_; }
  const Identity& identity() const { return *later_->identity; }
  double seconds() const { return seconds_; }
  /// A removed cgroup counts if it was one at the start.
  bool is_workload() const;

  std::optional<double> level(CgroupVitals::Figure figure) const {
    return later_->figures.at(figure);
  }
  /// Of a counter. Nothing if it is not known at both ends.
  std::optional<double> increase(CgroupVitals::Figure figure) const;
  std::optional<ByWaitCause<double>> waits() const;
  /// Seconds of wait, the worst first.
  std::vector<Party> culprits() const;
  double disk_bytes(const std::string& device) const;
  /// In CPUs.
  std::optional<double> quota() const;

 private:
  const CgroupVitals* earlier_;
  const CgroupVitals* later_;
  double seconds_;
};

using Intervals = std::map<std::string_view, Interval>;  ///< by id

/// Points into its arguments.
Intervals intervals_between(const Vitals& earlier, const Vitals& later);

}  // namespace cgmeter
