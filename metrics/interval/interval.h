// The only place that subtracts one reading from another. Verdicts, rates, `stat`, the REST API and
// perf's gauges all follow these rules:
//
// Identity  A cgroup is known by its path. Its counters continue from the earlier reading if they
//           have the same Origin in both readings.
// Restart   Counters with another Origin count from 0, provided that they began within the
//           interval. Otherwise the increase is unknown. A counter that fell was reset, and counts
//           from 0 too, as in Prometheus. Perf totals are never reset, so their fall is 0.
// Absence   If either reading lacks a series, the increase is unknown. The exception is a
//           Family::sparse series that only the later reading has, which counts from 0.
//           A total that the series has taken over from an earlier cgroup is not an increase.
// Formulas  A formula is unknown if its events began to count within the interval, as they may have
//           begun at different times.
// Stacking  Stacked devices each count the same bytes: see CgroupInterval::traffic().
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "metrics/blocking_families.h"
#include "metrics/reading.h"
#include "metrics/wait_cause.h"

namespace cgmeter {

class Interval;

/// What one series gained, in the unit of Sample::bits.
struct SeriesIncrease {
  const LabelSet* labels;
  uint64_t bits;
};

struct FormulaValue {
  const GroupMetric* metric;  ///< owned by the later reading
  std::optional<double> value;
};

/// One cgroup between two readings. Every result is unset or empty where it is unknown.
class CgroupInterval {
 public:
  CgroupInterval(const Interval& whole, SubjectIndex later, std::optional<SubjectIndex> earlier)
      : whole_(&whole), later_(later), earlier_(earlier) {}

  const Interval& whole() const { return *whole_; }
  double seconds() const;
  /// index(), subject(), identity() and parent() all refer to the later reading.
  SubjectIndex index() const { return later_; }
  const Subject& subject() const;
  const Identity& identity() const { return *subject().identity; }
  /// The nearest ancestor that the later reading has, or null.
  const CgroupInterval* parent() const;
  /// A removed cgroup counts as a workload if it was one in the earlier reading, or if it is a
  /// container, service, VM or job that began and ended within the interval.
  bool is_workload() const;
  /// Whether the counters' values at the start of the interval are known. False if the cgroup's
  /// counters are older than the earlier reading but that reading lacks the cgroup, as when a
  /// reload has only just selected the cgroup.
  bool has_baseline() const;

  // level(), increase(), rate() and traffic() combine all of the cgroup's series in the family.
  // Times are in seconds.

  /// A gauge, or a counter's total, in the later reading.
  std::optional<double> level(const Family& family) const;
  std::optional<double> increase(const Family& family) const;
  /// The increase per second.
  std::optional<double> rate(const Family& family) const;
  /// The bytes that the cgroup transferred, for a family with a series for each disk or interface.
  /// LVM, LUKS, RAID, bonds and bridges pass their bytes on to other devices, which count the bytes
  /// again. So the result is the sum over the devices only if every device with traffic is
  /// physical. Otherwise the result is the busiest device's bytes. The result is never too high.
  std::optional<double> traffic(const Family& family) const;

  std::vector<SeriesIncrease> increases(const Family& family) const;
  /// As increase(), in the unit of Sample::bits.
  std::optional<uint64_t> increase_bits(const Family& family) const;
  /// Seconds of wait for a CPU, summed over the threads.
  std::optional<ByWaitCause<double>> waits() const;
  /// Seconds for which the threads were blocked, summed over the threads.
  std::optional<ByBlockedCause<double>> blocked() const;
  /// The summed increase of the family's series that have this label, or 0 if no series has it.
  double increase_with(const Family& family, Label label) const;

 private:
  /// The cgroup in the later reading or, if it was removed, in the earlier one. Null if it was
  /// removed and the earlier reading lacks it.
  const Subject* last_seen() const;
  /// As is_workload(), without checking that no ancestor is a workload.
  bool may_be_workload() const;
  bool continues(const Family& family) const;
  bool began_within(const Family& family) const;
  /// Whether the cgroup was created within the interval, and continues a predecessor's totals.
  bool is_new_successor(const Family& family) const;

  const Interval* whole_;
  SubjectIndex later_;
  std::optional<SubjectIndex> earlier_;
};

/// Every cgroup between two finished readings.
class Interval {
 public:
  /// `later` must outlive the interval. If `earlier` is null, level() works, but all increases and
  /// rates are unknown.
  Interval(ReadingPtr earlier, const Reading& later);
  Interval(const Interval&) = delete;
  Interval& operator=(const Interval&) = delete;

  const Reading* earlier() const { return earlier_.get(); }
  const Reading& later() const { return later_; }
  /// 0 without an earlier reading.
  double seconds() const { return seconds_; }
  /// Indexed as the later reading's subjects.
  const std::vector<CgroupInterval>& cgroups() const { return cgroups_; }

  /// The cgroup with this path, or null. A live cgroup is preferred to a removed one.
  const CgroupInterval* find(std::string_view id) const;

  /// What the perf events of the cgroup with that Identity::instance counted.
  SeriesCounts event_counts(uint64_t instance) const;
  /// The time between the two reads of the perf events, which is not quite seconds().
  double event_seconds() const;
  /// One element for each of the later catalog's `metrics`, and then of its `implied_metrics`.
  std::vector<FormulaValue> formulas(const Identity& cgroup) const;

 private:
  ReadingPtr earlier_;
  const Reading& later_;
  double seconds_ = 0;
  std::vector<CgroupInterval> cgroups_;
  mutable std::unordered_map<std::string_view, const CgroupInterval*> by_id_;  // filled by find()
};

}  // namespace cgmeter
