#include "collectors/perf/cgroup/cgroup_backend.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

constexpr std::chrono::milliseconds kOpeningSlice{5};
constexpr std::chrono::milliseconds kFirstRetry{100};
constexpr std::chrono::minutes kSlowestRetry{5};

size_t rank_of(const Cgroup& cgroup) {
  if (cgroup.is_root()) return 0;
  return cgroup.role.kind == CgroupRole::container ? 1 : 2;
}

}  // namespace

bool CgroupBackend::ByUrgency::operator()(const Counted* a, const Counted* b) const {
  return std::tuple(a->reopening, rank_of(*a->cgroup), a->arrival) <
         std::tuple(b->reopening, rank_of(*b->cgroup), b->arrival);
}

CgroupBackend::CgroupBackend(const BackendContext& context, const PmuKinds& kinds)
    : context_(context),
      kinds_(kinds),
      open_timer_(
          context.host.loop, [this] { open_queued(kOpeningSlice); }, Urgency::urgent),
      retry_timer_(context.host.loop, [this] { retry_failed(); }) {}

void CgroupBackend::changed(const Cgroup& cgroup, std::string_view file) {
  if (moves_tasks(file)) tasks_moved(cgroup);
  if (file == "cgroup.subtree_control" && cgroup.is_root()) retry_failed();
  if (!file.empty()) return;
  if (!cgroup.selected) return removed(cgroup);
  auto found = counted_.find(&cgroup);
  if (found == counted_.end()) {
    EventTotals& totals = context_.totals[&cgroup];
    found =
        counted_.emplace(&cgroup, Counted{&cgroup, &totals, {context_, totals}, ++arrivals_}).first;
    schedule_placement();
  }
  Counted& counted = found->second;
  if (const uint64_t inode = context_.cgroup_id(cgroup); inode != counted.inode) {
    close(counted, State::absent);
    counted.inode = inode;
    enqueue(counted, cgroup.found_at_start ? Reach::all : Reach::housekeeping);
  }
}

void CgroupBackend::tasks_moved(const Cgroup& cgroup) {
  for (const Cgroup* affected : {&cgroup, cgroup.parent}) {  // the task may come from the parent
    const auto found = counted_.find(affected);
    if (found != counted_.end() && std::exchange(found->second.has_tasks, {})) schedule_placement();
  }
  const auto found = counted_.find(&cgroup);
  if (found != counted_.end() && out_of_reach_.contains(&found->second)) enqueue(found->second);
}

void CgroupBackend::removed(const Cgroup& cgroup) {
  const auto found = counted_.find(&cgroup);
  if (found == counted_.end()) return;
  close(found->second, State::absent);
  counted_.erase(found);
  schedule_placement();
}

void CgroupBackend::apply_layout() {
  Sites sites;
  if (kinds_.contains(PmuKind::software)) sites = context_.layout.sites(PmuKind::software);
  software_sites_ = SiteList(sites);
  std::set<Slot> slots;
  if (kinds_.contains(PmuKind::core)) {
    for (const auto& site : context_.layout.sites(PmuKind::core)) {
      sites.push_back(site);
      slots.insert(site->slots.begin(), site->slots.end());
    }
  }
  slots.erase(kNoSlot);
  all_sites_ = SiteList(sites);
  hardware_slots_.assign(slots.begin(), slots.end());
  placement_stale_ = false;
  if (!hardware_slots_.empty()) place();
  for (auto& [cgroup, counted] : counted_) {
    counted.sites.keep_only(sites_for(counted), Reach::all);
    add_to_ancestors(counted);
    enqueue(counted, Reach::all);
  }
}

void CgroupBackend::wake(const CounterGroup& group) {
  for (auto& [cgroup, counted] : counted_) {
    if (counted.sites.wake(group)) enqueue(counted);
  }
}

void CgroupBackend::finish_opening() {
  open_queued(std::chrono::hours(1));
}

void CgroupBackend::read() {
  // Tasks can be created in a cgroup, or exit, without any file being written.
  for (auto& [cgroup, counted] : counted_) {
    if (std::exchange(counted.has_tasks, {})) placement_stale_ = true;
  }
  retry_failed();
  descriptors_freed_ = true;  // perhaps, by other users of the pool
  while (!out_of_reach_.empty()) enqueue(**out_of_reach_.begin(), Reach::all);
  open_queued(kOpeningSlice);

  std::vector<const Cgroup*> cgroups;  // a copy, as they come and go in keep_up()
  for (const auto& [cgroup, counted] : counted_) {
    if (counted.lease.count() > 0) cgroups.push_back(cgroup);
  }
  for (const Cgroup* cgroup : cgroups) {
    context_.host.keep_up();
    const auto found = counted_.find(cgroup);
    if (found == counted_.end()) continue;
    Counted& counted = found->second;
    counted.sites.read();
    add_to_ancestors(counted);
    if (counted.sites.rest_blockers()) enqueue(counted, Reach::all);
  }
}

BackendUsage CgroupBackend::usage() const {
  return {descriptors_, waiting(), 0};
}

const SiteList& CgroupBackend::sites_for(const Counted& counted) const {
  return counted.placement == Placement::own ? all_sites_ : software_sites_;
}

bool CgroupBackend::has_tasks(const Cgroup& cgroup) {
  std::optional<bool>& known = counted_.at(&cgroup).has_tasks;
  if (!known) {
    const auto tasks = context_.host.files.once(cgroup, Controller::perf_event, "cgroup.procs");
    known = tasks && !trim(*tasks).empty();
  }
  return *known;
}

void CgroupBackend::schedule_placement() {
  placement_stale_ = !hardware_slots_.empty();
  if (placement_stale_) open_timer_.arm({});
}

void CgroupBackend::place() {
  place_hardware_events(
      context_.host.tree.root(), [this](const Cgroup& cgroup) { return has_tasks(cgroup); },
      [this](const Cgroup& cgroup, Placement placement) {
        Counted& counted = counted_.at(&cgroup);
        if (counted.placement == placement) return;
        if (counted.placement == Placement::own) {
          counted.sites.keep_only(software_sites_, Reach::housekeeping);
          add_to_ancestors(counted);
        }
        counted.placement = placement;
        enqueue(counted);
      });
}

void CgroupBackend::enqueue(Counted& counted, Reach reach) {
  failed_.erase(&counted);
  out_of_reach_.erase(&counted);
  if (counted.inode == 0) return;  // on v1, until the perf_event hierarchy has it too
  pending_.erase(&counted);
  counted.reopening = counted.lease.count() > 0;
  counted.reach = std::max(counted.reach, reach);
  pending_.insert(&counted);
  open_timer_.arm({});
}

void CgroupBackend::open_queued(Clock::duration time) {
  const auto deadline = Clock::now() + time;
  if (std::exchange(placement_stale_, false)) place();
  do {
    Counted* waiter = descriptors_freed_ ? next_waiter() : nullptr;
    if (waiter != nullptr &&
        (pending_.empty() || rank_of(*waiter->cgroup) <= rank_of(*(*pending_.begin())->cgroup))) {
      descriptors_freed_ = admit(*waiter, Evict::lower_ranks);
      if (descriptors_freed_) open(*waiter);
    } else if (pending_.empty()) {
      return;
    } else {
      Counted& next = *pending_.extract(pending_.begin()).value();
      if (admit(next, Evict::same_rank_too)) open(next);
    }
  } while (Clock::now() < deadline);
  open_timer_.arm({});
}

size_t CgroupBackend::waiting() const {
  size_t waiting = 0;
  for (const FairQueue& queue : queues_) waiting += queue.waiting();
  return waiting;
}

CgroupBackend::Counted* CgroupBackend::next_waiter() {
  for (const FairQueue& queue : queues_) {
    if (const Cgroup* next = queue.next_waiter()) return &counted_.at(next);
  }
  return nullptr;
}

CgroupBackend::Counted* CgroupBackend::victim_for(const Counted& counted, Evict evict) {
  const size_t own_rank = rank_of(*counted.cgroup);
  const Cgroup* victim = nullptr;
  for (size_t rank = queues_.size() - 1; rank > own_rank && victim == nullptr; --rank) {
    victim = queues_.at(rank).victim();
  }
  if (victim == nullptr && evict == Evict::same_rank_too) {
    // A cgroup with hardware events may need the descriptors of several software-only cgroups.
    const size_t needed = sites_for(counted).descriptors();
    const size_t software = software_sites_.descriptors();
    const size_t least = software > 0 ? software : std::max<size_t>(needed, 1);
    victim = queues_.at(own_rank).victim_for(counted.cgroup->id, 1, (needed + least - 1) / least);
  }
  return victim == nullptr ? nullptr : &counted_.at(victim);
}

bool CgroupBackend::admit(Counted& counted, Evict evict) {
  const size_t needed = sites_for(counted).descriptors();
  const size_t budget = context_.host.settings.perf.max_descriptors;
  bool shortage_known = waiting() > 0;
  FairQueue& queue = queues_.at(rank_of(*counted.cgroup));
  descriptors_freed_ |= needed < counted.lease.count();
  descriptors_ -= std::exchange(counted.lease, {}).count();
  queue.set(*counted.cgroup, State::waiting);
  for (;;) {
    auto lease =
        descriptors_ + needed <= budget ? context_.host.descriptors.take(needed) : std::nullopt;
    if (lease) {
      counted.lease = std::move(*lease);
      descriptors_ += needed;
      queue.set(*counted.cgroup, needed > 0 ? State::holding : State::absent);
      return true;
    }
    if (!std::exchange(shortage_known, true)) {
      context_.host.faults.count(
          Fault::perf_budget,
          {0, "too few descriptors to count every cgroup; containers go first",
           "Raise --perf.max-descriptors and the limit on open files, or use --perf.backend=bpf"});
    }
    Counted* victim = needed <= budget ? victim_for(counted, evict) : nullptr;
    suspend(victim != nullptr ? *victim : counted);
    if (victim == nullptr) return false;
  }
}

void CgroupBackend::suspend(Counted& counted) {
  close(counted, State::waiting);
  set_counting(counted, false);
}

void CgroupBackend::open(Counted& counted) {
  const SiteList& wanted = sites_for(counted);
  const auto unopened = counted.sites.open_missing(
      wanted, counted.cgroup, std::exchange(counted.reach, Reach::housekeeping));
  set_counting(counted, true);
  if (unopened.out_of_reach) out_of_reach_.insert(&counted);
  if (unopened.failed) {
    failed_.insert(&counted);
    retry_timer_.arm(std::max<Clock::duration>(retry_pause_, kFirstRetry));
  }
}

void CgroupBackend::set_counting(Counted& counted, bool counting) const {
  for (const PmuKind kind : kinds_) {
    const bool covered = kind == PmuKind::core && counted.placement == Placement::covered;
    counted.totals->set_counting(kind, counting && !covered);
  }
}

void CgroupBackend::close(Counted& counted, State new_state) {
  if (!counted.sites.empty()) {
    counted.sites.keep_only(SiteList(), Reach::housekeeping);
    add_to_ancestors(counted);
  }
  out_of_reach_.erase(&counted);
  queues_.at(rank_of(*counted.cgroup)).set(*counted.cgroup, new_state);
  pending_.erase(&counted);
  failed_.erase(&counted);
  if (counted.lease.count() == 0) return;
  descriptors_ -= std::exchange(counted.lease, {}).count();
  descriptors_freed_ = true;
  if (waiting() > 0) open_timer_.arm({});
}

void CgroupBackend::add_to_ancestors(Counted& counted) {
  if (counted.placement != Placement::own || hardware_slots_.empty()) return;
  std::vector<EventTotals*> sums;
  for (const Cgroup* above = counted.cgroup->parent; above != nullptr && !above->is_root();
       above = above->parent) {
    if (const auto found = counted_.find(above); found != counted_.end()) {
      sums.push_back(found->second.totals);
    }
  }
  counted.totals->add_to_ancestors(hardware_slots_, sums);
}

void CgroupBackend::retry_failed() {
  retry_pause_ = failed_.empty()
                     ? Clock::duration::zero()
                     : std::clamp<Clock::duration>(2 * retry_pause_, kFirstRetry, kSlowestRetry);
  while (!failed_.empty()) enqueue(**failed_.begin());
}

}  // namespace cgmeter
