// Turns a workload's culprit_table into samples whose labels name the culprits.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "collectors/bpf/culprit_table.h"
#include "collectors/bpf/workload_ids.h"

namespace cgmeter {

/// Describes one kind of culprit_table: the unit of its amounts, and the metric families that
/// export them.
struct CulpritKind {
  const Family* named;  ///< for scrapes: a few culprits, and "other". Family::increments
  const Family* all;    ///< for analysis: every entry
  unsigned unit_bits;   ///< a table's amount, shifted left by this, is in the families' unit
  /// The smallest total for which a culprit gets its own series, in the families' unit. Series for
  /// smaller totals would only cause churn.
  uint64_t min_total;
  /// The smallest recent score with which a culprit can displace a named culprit, in the same unit.
  uint64_t min_recent_score;
};

/// Null for an ID that is no longer known, or is not a workload's.
using FindWorkload = std::function<const WorkloadName*(WorkloadId)>;

/// Adds a sample for each entry of the table, with the entry's total.
void add_all_culprits(const CulpritKind& kind, culprit_table& table, const FindWorkload& find,
                      const CgroupSamples& victim);

/// The series on /metrics that split one workload's total by culprit. A culprit is "named" while it
/// has a series of its own.
///
/// Which culprits are named depends only on the table and the time, and never on earlier readings.
/// A culprit's counter grows only while the culprit is named, and "other" gets the rest. So nothing
/// moves from one series to another, and no counter falls or jumps when the names change.
class CulpritSeries {
 public:
  /// Adds each series' increase since the previous call, for at most `max_named` culprits and
  /// "other". `whole` is the victim's total so far over all culprits, whether or not they are in
  /// the table.
  void add_samples(const CulpritKind& kind, culprit_table& table, const FindWorkload& find,
                   uint64_t whole, size_t max_named, const CgroupSamples& victim);

 private:
  struct Named {
    WorkloadName name;
    SeriesPeriod period;
  };

  void keep_ended_periods(const CulpritKind& kind, std::vector<Named> ended,
                          const CgroupSamples& victim);

  std::array<uint64_t, CULPRITS> entries_{};  // as they were at the previous call
  // The named culprits, followed by the periods that have recently ended, the latest first.
  std::vector<Named> named_;
  uint64_t reported_total_ = 0;  // the sum of the increases reported so far, over all series
};

/// Adds the samples of one kind of culprit_table, for any workload. A scrape gets the series of
/// CulpritSeries, and any other Reading::Purpose gets add_all_culprits().
class CulpritSamples {
 public:
  CulpritSamples(const CulpritKind& kind, const CollectorContext& context, const WorkloadIds& ids);

  /// The arguments are those of CulpritSeries::add_samples().
  void add(const CgroupSamples& victim, WorkloadId id, culprit_table& table, uint64_t whole,
           size_t max_named);

 private:
  struct Victim {
    WorkloadId id = 0;
    CulpritSeries series;
  };

  CulpritKind kind_;
  const SchedSettings& settings_;
  FindWorkload find_;
  PerCgroup<Victim> victims_;
};

}  // namespace cgmeter
