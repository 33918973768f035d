#include "collectors/perf/cgroup/opener.h"

#include <algorithm>
#include <utility>

#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

constexpr std::chrono::milliseconds kOpeningSlice{5};
constexpr std::chrono::milliseconds kFirstRetry{100};
constexpr std::chrono::minutes kSlowestRetry{5};
constexpr size_t kExtraBudgetDivisor = 4;

Error lack_of_descriptors(Opener::Rank rank) {
  if (rank == Opener::Rank::extra) {
    return {EMFILE, "too few descriptors for all that perf.extra chooses",
            "It gets a quarter of the budget: choose fewer containers or events, or raise "
            "--perf.max-descriptors and the limit on open files"};
  }
  return {0, "too few descriptors to count every cgroup; containers go first",
          "Raise --perf.max-descriptors and the limit on open files, or use --perf.backend=bpf"};
}

}  // namespace

void Opener::Claim::keep_only(const CpuGroupList& kept, Reach reach) {
  const bool was_counting = !cpu_groups_.empty();
  cpu_groups_.keep_only(kept, reach);
  if (was_counting) counted();
}

bool Opener::ByUrgency::operator()(const Claim* a, const Claim* b) const {
  return std::tuple(a->is_reopening_, a->rank_, a->cgroup_.instance) <
         std::tuple(b->is_reopening_, b->rank_, b->cgroup_.instance);
}

Opener::Opener(const BackendContext& context)
    : context_(context),
      open_timer_(
          context.host.loop, [this] { open_queued(kOpeningSlice); }, Urgency::urgent),
      retry_timer_(context.host.loop, [this] { retry_failed(); }) {}

void Opener::follow(Claim& claim) {
  quota_of(claim).claims[&claim.cgroup_] = &claim;
  const uint64_t inode = context_.cgroup_id(claim.cgroup_);
  if (inode == claim.inode_) return;
  close(claim, State::absent);
  claim.inode_ = inode;
  enqueue(claim, claim.cgroup_.found_at_start ? Reach::all : Reach::housekeeping);
}

void Opener::enqueue(Claim& claim, Reach reach) {
  failed_.erase(&claim);
  out_of_reach_.erase(&claim);
  if (claim.inode_ == 0) return;  // on v1, until the perf_event hierarchy has the cgroup too
  pending_.erase(&claim);
  claim.is_reopening_ = claim.lease_.count() > 0;
  claim.reach_ = std::max(claim.reach_, reach);
  pending_.insert(&claim);
  open_timer_.arm({});
}

void Opener::release(Claim& claim) {
  quota_of(claim).descriptors -= std::exchange(claim.lease_, {}).count();
}

void Opener::remove(Claim& claim, Reach reach) {
  close(claim, State::absent, reach);
  quota_of(claim).claims.erase(&claim.cgroup_);
}

void Opener::before_opening(std::function<void()> work) {
  before_opening_ = std::move(work);
  open_timer_.arm({});
}

void Opener::changed(const Cgroup& cgroup, std::string_view file) {
  if (file == "cgroup.subtree_control" && cgroup.is_root()) retry_failed();
  if (!moves_tasks(file)) return;
  // When a task is moved in, the cgroup may have been given a cpuset of only isolated CPUs. Such a
  // cgroup gets Reach::all, so retry the groups on isolated CPUs.
  for (const Quota* quota : {&common_, &extra_}) {
    const auto found = quota->claims.find(&cgroup);
    if (found != quota->claims.end() && out_of_reach_.contains(found->second))
      enqueue(*found->second);
  }
}

void Opener::finish_opening() {
  open_queued(std::chrono::hours(1));
}

void Opener::mark_schedulable(const CounterGroup& group) {
  for (const Quota* quota : {&common_, &extra_}) {
    for (const auto& [cgroup, claim] : quota->claims) {
      if (claim->cpu_groups_.mark_schedulable(group)) enqueue(*claim);
    }
  }
}

void Opener::read() {
  retry_failed();
  descriptors_freed_ = true;  // other users of the pool may have freed descriptors
  for (const auto& [cgroup, claim] : extra_.claims) {
    if (claim->is_waiting_) enqueue(*claim, Reach::all);
  }
  while (!out_of_reach_.empty()) enqueue(**out_of_reach_.begin(), Reach::all);
  open_queued(kOpeningSlice);

  for (const Quota* quota : {&common_, &extra_}) {
    // A copy, since run_urgent_work() may add and remove claims.
    std::vector<const Cgroup*> cgroups;
    for (const auto& [cgroup, claim] : quota->claims) {
      if (!claim->cpu_groups_.empty()) cgroups.push_back(cgroup);
    }
    for (const Cgroup* cgroup : cgroups) {
      context_.host.run_urgent_work();
      const auto found = quota->claims.find(cgroup);
      if (found == quota->claims.end()) continue;
      Claim& claim = *found->second;
      claim.cpu_groups_.read();
      claim.counted();
      if (claim.cpu_groups_.mark_blockers_unschedulable()) enqueue(claim, Reach::all);
    }
  }
}

BackendUsage Opener::usage() const {
  return {common_.descriptors + extra_.descriptors, common_.waiting + extra_.waiting};
}

void Opener::set_state(Claim& claim, State state) {
  size_t& waiting = quota_of(claim).waiting;
  waiting -= claim.is_waiting_ ? 1 : 0;
  claim.is_waiting_ = state == State::waiting;
  waiting += claim.is_waiting_ ? 1 : 0;
  if (claim.rank_ != Rank::extra)
    fair_queues_.at(static_cast<size_t>(claim.rank_)).set(claim.cgroup_, state);
}

void Opener::open_queued(Clock::duration time) {
  const auto deadline = Clock::now() + time;
  if (before_opening_) std::exchange(before_opening_, nullptr)();
  do {
    Claim* waiter = descriptors_freed_ ? next_waiter() : nullptr;
    if (waiter != nullptr && (pending_.empty() || waiter->rank_ <= (*pending_.begin())->rank_)) {
      descriptors_freed_ = admit(*waiter, Evict::lower_ranks);
      if (descriptors_freed_) open(*waiter);
    } else if (pending_.empty()) {
      return;
    } else {
      Claim& next = *pending_.extract(pending_.begin()).value();
      if (admit(next, Evict::same_rank_too)) open(next);
    }
  } while (Clock::now() < deadline);
  open_timer_.arm({});
}

Opener::Claim* Opener::next_waiter() {
  for (const FairQueue& queue : fair_queues_) {
    if (const Cgroup* next = queue.next_waiter()) return common_.claims.at(next);
  }
  return nullptr;
}

Opener::Claim* Opener::victim_for(const Claim& claim, Evict evict) {
  if (claim.rank_ == Rank::extra) return nullptr;
  const auto own_rank = static_cast<size_t>(claim.rank_);
  const Cgroup* victim = nullptr;
  for (size_t rank = fair_queues_.size() - 1; rank > own_rank && victim == nullptr; --rank)
    victim = fair_queues_.at(rank).victim();
  if (victim == nullptr && evict == Evict::same_rank_too) {
    // A cgroup with hardware events may need the descriptors of several software-only cgroups.
    const size_t each = std::max<size_t>(claim.min_descriptors_per_victim(), 1);
    const size_t victims = (claim.wanted().descriptors() + each - 1) / each;
    victim = fair_queues_.at(own_rank).victim_for(claim.cgroup_.id, 1, victims);
  }
  return victim == nullptr ? nullptr : common_.claims.at(victim);
}

bool Opener::admit(Claim& claim, Evict evict) {
  Quota& quota = quota_of(claim);
  const size_t needed = claim.wanted().descriptors();
  const size_t budget = claim.rank_ == Rank::extra
                            ? descriptor_budget(context_.host) / kExtraBudgetDivisor
                            : context_.host.settings.perf.max_descriptors;
  bool shortage_known = quota.waiting > 0;
  descriptors_freed_ |= needed < claim.lease_.count();
  release(claim);
  set_state(claim, State::waiting);
  for (;;) {
    auto lease = quota.descriptors + needed <= budget ? context_.host.descriptors.take(needed)
                                                      : std::nullopt;
    if (lease) {
      claim.lease_ = std::move(*lease);
      quota.descriptors += needed;
      set_state(claim, needed > 0 ? State::holding : State::absent);
      return true;
    }
    if (!std::exchange(shortage_known, true))
      context_.host.faults.count(Fault::perf_budget, lack_of_descriptors(claim.rank_));
    Claim* victim = needed <= budget ? victim_for(claim, evict) : nullptr;
    Claim& loser = victim != nullptr ? *victim : claim;
    close(loser, State::waiting);
    loser.suspended();
    if (victim == nullptr) return false;
  }
}

void Opener::open(Claim& claim) {
  claim.opening();
  const auto unopened = claim.cpu_groups_.open_missing(
      claim.wanted(), &claim.cgroup_, std::exchange(claim.reach_, Reach::housekeeping));
  claim.opened();
  if (unopened.out_of_reach) out_of_reach_.insert(&claim);
  if (unopened.failed) {
    failed_.insert(&claim);
    retry_timer_.arm(std::max<Clock::duration>(retry_pause_, kFirstRetry));
  }
}

void Opener::close(Claim& claim, State new_state, Reach reach) {
  claim.keep_only(CpuGroupList(), reach);
  set_state(claim, new_state);
  pending_.erase(&claim);
  failed_.erase(&claim);
  out_of_reach_.erase(&claim);
  if (claim.lease_.count() == 0) return;
  release(claim);
  descriptors_freed_ = true;
  if (common_.waiting > 0) open_timer_.arm({});
}

void Opener::retry_failed() {
  retry_pause_ = failed_.empty()
                     ? Clock::duration::zero()
                     : std::clamp<Clock::duration>(2 * retry_pause_, kFirstRetry, kSlowestRetry);
  while (!failed_.empty()) enqueue(**failed_.begin());
}

}  // namespace cgmeter
