// From a victim's culprit_table to the samples that name its culprits.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "collectors/bpf/culprit_table.h"
#include "collectors/bpf/workload_ids.h"

namespace cgmeter {

/// What the amounts in one kind of table are, and which families show them.
struct CulpritKind {
  const Family* named;  ///< for scrapes: a few culprits, and "other". Family::increments
  const Family* all;    ///< for analysis: every entry
  unsigned unit_bits;   ///< a table's amount, shifted left by this, is in the families' unit
  /// In the families' unit. Naming culprits with less would only make series come and go.
  uint64_t least_to_name;
  uint64_t least_to_name_at_once;
};

/// Null for an ID that is no longer known, or is not a workload's.
using FindWorkload = std::function<const WorkloadName*(WorkloadId)>;

/// Adds a sample for each entry of the table, with the entry's total.
void add_all_culprits(const CulpritKind& kind, culprit_table& table, const FindWorkload& find,
                      const CgroupSamples& victim);

/// One victim's series on /metrics.
///
/// Which culprits are named depends only on the table and the time, and never on earlier readings.
/// A culprit's counter grows only while the culprit is named, and "other" gets the rest. So nothing
/// moves from one series to another, and no counter falls or jumps when the names change.
class CulpritSeries {
 public:
  /// Adds each series' increase since the previous call, for at most `places` culprits and "other".
  /// `whole` is the victim's total so far, which includes the table's amounts.
  void add_samples(const CulpritKind& kind, culprit_table& table, const FindWorkload& find,
                   uint64_t whole, size_t places, const CgroupSamples& victim);

 private:
  struct Named {
    size_t name_hash;
    Clock::time_point since;
    uint64_t increase = 0;  // since then
  };

  std::array<uint64_t, CULPRITS> entries_{};  // as they were at the previous call
  std::vector<Named> named_;
  uint64_t served_ = 0;  // in all series together
};

}  // namespace cgmeter
