#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "collectors/perf/backend.h"
#include "collectors/perf/cgroup/open_sites.h"
#include "collectors/perf/cgroup/placement.h"
#include "collectors/tree/fair_queue.h"

namespace cgmeter {

/// Opens the events of its kinds for each cgroup on each CPU, within a budget of descriptors.
///
/// The budget goes to the root, then to containers, then to the rest, and is shared fairly within
/// each of those ranks.
///
/// Closing is done at once. Opening is queued and done in slices of a few milliseconds, so that
/// scrapes and discovery go on while hundreds of cgroups appear.
class CgroupBackend final : public PerfBackend {
 public:
  /// `kinds` must outlive this, and may grow before a call of apply_layout().
  CgroupBackend(const BackendContext& context, const PmuKinds& kinds);

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override;
  void apply_layout() override;
  void finish_opening() override;
  void wake(const CounterGroup& group) override;
  void read() override;
  BackendUsage usage() const override;

 private:
  struct Counted {
    const Cgroup* cgroup = nullptr;
    EventTotals* totals = nullptr;
    OpenSites sites;
    uint64_t arrival = 0;
    uint64_t inode = 0;  // of its perf_event directory
    Placement placement = Placement::covered;
    std::optional<bool> has_tasks;
    Reach reach = Reach::housekeeping;  // of its next opening
    bool reopening = false;             // it is queued behind those that count nothing yet
    DescriptorPool::Lease lease;
  };
  struct ByUrgency {
    bool operator()(const Counted* a, const Counted* b) const;
  };
  using Queue = std::set<Counted*, ByUrgency>;
  using State = FairQueue::State;
  /// Waiters may not evict within their own rank, or two could evict each other forever.
  enum class Evict { same_rank_too, lower_ranks };

  const SiteList& sites_for(const Counted& counted) const;
  void tasks_moved(const Cgroup& cgroup);
  bool has_tasks(const Cgroup& cgroup);
  void schedule_placement();
  void place();
  void enqueue(Counted& counted, Reach reach = Reach::housekeeping);
  void open_queued(Clock::duration time);
  size_t waiting() const;
  Counted* next_waiter();
  Counted* victim_for(const Counted& counted, Evict evict);
  bool admit(Counted& counted, Evict evict);
  void suspend(Counted& counted);
  void open(Counted& counted);
  void set_counting(Counted& counted, bool counting) const;
  void close(Counted& counted, State new_state);
  void add_to_ancestors(Counted& counted);
  void retry_failed();

  BackendContext context_;
  const PmuKinds& kinds_;
  SiteList software_sites_;
  SiteList all_sites_;
  std::unordered_map<const Cgroup*, Counted> counted_;
  std::array<FairQueue, 3> queues_;  // share the budget; one per rank
  Queue pending_;                    // to be opened
  std::set<Counted*> failed_;        // have a site that failed to open
  std::set<Counted*> out_of_reach_;  // have sites on isolated CPUs to open at the next scrape
  size_t descriptors_ = 0;
  uint64_t arrivals_ = 0;
  bool placement_stale_ = false;
  bool descriptors_freed_ = false;
  std::vector<Slot> hardware_slots_;
  Clock::duration retry_pause_{};
  Timer open_timer_;
  Timer retry_timer_;
};

}  // namespace cgmeter
