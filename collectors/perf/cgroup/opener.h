#pragma once

#include <array>
#include <functional>
#include <set>
#include <unordered_map>

#include "collectors/perf/cgroup/open_cpu_groups.h"
#include "collectors/tree/fair_queue.h"

namespace cgmeter {

/// Opens, reads and closes the perf events of cgroups, within the budget of descriptors.
///
/// Descriptors go first to the root, then to containers, then to other cgroups. Within each of
/// these ranks they are shared fairly among the subtrees. The events of perf.extra form a fourth
/// rank with a separate quota, so they never evict other events and are never evicted.
///
/// Closing is done at once. Opening is queued and done in slices of a few milliseconds, so that
/// scrapes and discovery go on while hundreds of cgroups appear.
class Opener final : public CgroupObserver {
 public:
  enum class Rank { root, container, other, extra };

  /// One cgroup's claim on descriptors, for the groups that one backend wants. The backend owns the
  /// claim, and must call Opener::remove() before destroying it, unless the Opener is being
  /// destroyed too.
  class Claim {
   public:
    Claim(const BackendContext& context, const Cgroup& cgroup, Rank rank)
        : cgroup_(cgroup),
          totals_(context.totals[&cgroup]),
          cpu_groups_(context, totals_),
          rank_(rank) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    virtual ~Claim() = default;

    const Cgroup& cgroup() const { return cgroup_; }
    EventTotals& totals() const { return totals_; }
    /// Takes a last reading of the events that are not `kept`, and closes them.
    void keep_only(const CpuGroupList& kept, Reach reach);

    virtual const CpuGroupList& wanted() const = 0;

   private:
    friend class Opener;

    /// The fewest descriptors that evicting another claim of this rank would free.
    virtual size_t min_descriptors_per_victim() const { return wanted().descriptors(); }
    /// opening() is called before the wanted groups are opened, and opened() afterwards.
    virtual void opening() {}
    virtual void opened() = 0;
    /// Called when the groups have been closed, and the claim has to wait for descriptors.
    virtual void suspended() = 0;
    /// Called after new counts have been added to the totals.
    virtual void counted() {}

    const Cgroup& cgroup_;
    EventTotals& totals_;
    OpenCpuGroups cpu_groups_;
    Rank rank_;
    uint64_t inode_ = 0;                 // of the cgroup's perf_event directory
    Reach reach_ = Reach::housekeeping;  // for the next time the groups are opened
    // The claim already holds descriptors, so it is queued behind the claims that count nothing
    // yet.
    bool is_reopening_ = false;
    bool is_waiting_ = false;  // for descriptors
    DescriptorPool::Lease lease_;
  };

  explicit Opener(const BackendContext& context);

  /// Registers and enqueues a new claim. For a known claim, reopens the groups if the cgroup's
  /// perf_event directory has been replaced.
  void follow(Claim& claim);
  /// Queues the claim, so that its wanted() groups will be opened.
  void enqueue(Claim& claim, Reach reach = Reach::housekeeping);
  /// Returns the claim's share of descriptors to the budget, without closing any event. The claim
  /// competes for descriptors again at its turn in the queue.
  void release(Claim& claim);
  void remove(Claim& claim, Reach reach = Reach::housekeeping);
  /// Runs `work` once, before the queue is next processed. A second call before then replaces the
  /// first call's `work`.
  void before_opening(std::function<void()> work);

  void changed(const Cgroup& cgroup, std::string_view file) override;
  /// Opens all queued groups now, instead of spreading the work over turns of the event loop.
  void finish_opening();
  /// Reopens the group for every cgroup in which it has been marked unschedulable.
  void mark_schedulable(const CounterGroup& group);
  /// Reads all open groups, and adds their new counts to the totals.
  void read();
  BackendUsage usage() const;

 private:
  struct ByUrgency {
    bool operator()(const Claim* a, const Claim* b) const;
  };
  /// The claims that share one budget.
  struct Quota {
    std::unordered_map<const Cgroup*, Claim*> claims;
    size_t descriptors = 0;
    size_t waiting = 0;
  };
  using State = FairQueue::State;
  /// A claim that has been waiting may not evict within its own rank, or two claims could evict
  /// each other for ever.
  enum class Evict { same_rank_too, lower_ranks };

  Quota& quota_of(const Claim& claim) { return claim.rank_ == Rank::extra ? extra_ : common_; }
  void set_state(Claim& claim, State state);
  void open_queued(Clock::duration time);
  Claim* next_waiter();
  Claim* victim_for(const Claim& claim, Evict evict);
  bool admit(Claim& claim, Evict evict);
  void open(Claim& claim);
  void close(Claim& claim, State new_state, Reach reach = Reach::housekeeping);
  void retry_failed();

  BackendContext context_;
  Quota common_;
  Quota extra_;
  std::array<FairQueue, 3> fair_queues_;  // one for each rank of common_
  std::set<Claim*, ByUrgency> pending_;   // to be opened
  std::set<Claim*> failed_;               // claims with a group that failed to open
  // Claims with groups on isolated CPUs, to open at the next scrape.
  std::set<Claim*> out_of_reach_;
  std::function<void()> before_opening_;
  bool descriptors_freed_ = false;
  Clock::duration retry_pause_{};
  Timer open_timer_;
  Timer retry_timer_;
};

}  // namespace cgmeter
