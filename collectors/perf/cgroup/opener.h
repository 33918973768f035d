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
/// The budget goes to the root, then to containers, then to other cgroups, and is shared fairly
/// among the subtrees within each of those ranks. The events of perf.extra are a rank with a quota
/// of its own, so they neither evict nor are evicted.
///
/// Closing is done at once. Opening is queued and done in slices of a few milliseconds, so that
/// scrapes and discovery go on while hundreds of cgroups appear.
class Opener final : public CgroupObserver {
 public:
  enum class Rank { root, container, other, extra };

  /// One cgroup's claim on descriptors, for the groups that one backend wants. Its owner must call
  /// Opener::remove() before destroying a claim, unless the Opener is going too.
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
    virtual size_t smallest_peer() const { return wanted().descriptors(); }
    /// These two come before and after the wanted groups are opened.
    virtual void opening() {}
    virtual void opened() = 0;
    /// The groups have been closed, and the claim waits for descriptors.
    virtual void suspended() = 0;
    /// New counts are in the totals.
    virtual void counted() {}

    const Cgroup& cgroup_;
    EventTotals& totals_;
    OpenCpuGroups cpu_groups_;
    Rank rank_;
    uint64_t inode_ = 0;                 // of the cgroup's perf_event directory
    Reach reach_ = Reach::housekeeping;  // of the next opening
    bool is_reopening_ = false;          // so queued behind the claims that count nothing yet
    bool is_waiting_ = false;            // for descriptors
    DescriptorPool::Lease lease_;
  };

  explicit Opener(const BackendContext& context);

  /// Adds the claim, or reopens its groups if the cgroup has got another perf_event directory.
  void follow(Claim& claim);
  /// Has the claim's wanted() groups opened.
  void enqueue(Claim& claim, Reach reach = Reach::housekeeping);
  /// Gives the claim's descriptors back to the budget until its turn in the queue.
  void release(Claim& claim);
  void remove(Claim& claim, Reach reach = Reach::housekeeping);
  /// Runs `work` once, before the next opening. A second call before then replaces the first.
  void before_opening(std::function<void()> work);

  void changed(const Cgroup& cgroup, std::string_view file) override;
  /// Opens all queued groups now, instead of spreading the work over turns of the event loop.
  void finish_opening();
  /// Reopens a group wherever it has been found unschedulable.
  void mark_schedulable(const CounterGroup& group);
  /// Adds all that has been counted up to now to the totals.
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
  std::set<Claim*> failed_;               // have a group that failed to open
  std::set<Claim*> out_of_reach_;         // have groups on isolated CPUs to open at the next scrape
  std::function<void()> before_opening_;
  bool descriptors_freed_ = false;
  Clock::duration retry_pause_{};
  Timer open_timer_;
  Timer retry_timer_;
};

}  // namespace cgmeter
