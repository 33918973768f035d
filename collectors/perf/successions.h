#pragma once

#include <list>
#include <memory>
#include <string>
#include <unordered_map>

#include "collectors/perf/totals/event_totals.h"
#include "collectors/tree/tree.h"

namespace cgmeter {

/// Carries a removed cgroup's totals over to the next one with the same labels, such as the next
/// run of a systemd timer's service. To Prometheus they are one series, and one that starts from 0
/// again but has passed its old value by the next scrape doesn't even look like a reset.
class Successions {
 public:
  using Totals = std::vector<Count>;  ///< by series

  /// `tree` and `layout` must outlive this. Past `max_bytes`, the totals that have waited longest
  /// for a successor are dropped.
  Successions(const CgroupTree& tree, const Layout& layout, size_t max_bytes)
      : tree_(tree), layout_(layout), max_bytes_(max_bytes) {}

  /// Keeps the cgroup's own final totals, and what it has inherited. Returns where to add any of
  /// its counts that arrive later, up to the next call of inherited().
  std::weak_ptr<EventTotals> retire(const Cgroup& cgroup,
                                    const std::vector<EventCounts::Cell>& own);
  /// What a cgroup that is being served with these labels has inherited. Null for nothing.
  std::shared_ptr<const Totals> inherited(const Identity& identity);

 private:
  struct Estate {
    std::string labels;  // LabelSet::key()
    std::string id;
    Totals totals;
    std::shared_ptr<EventTotals> late = std::make_shared<EventTotals>();

    size_t bytes() const;
  };

  void trim();

  const CgroupTree& tree_;
  const Layout& layout_;
  size_t max_bytes_;
  std::list<Estate> estates_;  // the oldest first
  std::unordered_map<std::string_view, std::list<Estate>::iterator> by_labels_;
  size_t bytes_ = 0;
  std::unordered_map<uint64_t, std::shared_ptr<const Totals>> by_heir_;  // by Cgroup::instance
};

}  // namespace cgmeter
