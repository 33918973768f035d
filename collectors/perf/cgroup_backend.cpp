#include "collectors/perf/cgroup_backend.h"

#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "base/files.h"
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

bool CgroupBackend::ByRankAndArrival::operator()(const Counted* a, const Counted* b) const {
  return std::tuple(rank_of(*a->cgroup), a->arrival) < std::tuple(rank_of(*b->cgroup), b->arrival);
}

CgroupBackend::CgroupBackend(const BackendContext& context)
    : context_(context),
      open_timer_(context.host.loop, [this] { open_queued(kOpeningSlice); }),
      retry_timer_(context.host.loop, [this] { retry_failed(); }) {}

void CgroupBackend::changed(const Cgroup& cgroup, std::string_view file) {
  if (moves_tasks(file)) {
    for (const Cgroup* affected : {&cgroup, cgroup.parent}) {  // the task may come from the parent
      const auto found = counted_.find(affected);
      if (found != counted_.end() && std::exchange(found->second.has_tasks, {}))
        schedule_placement();
    }
  }
  if (!file.empty()) return;
  if (!cgroup.selected) return removed(cgroup);
  Counted& counted = counted_[&cgroup];
  if (counted.cgroup == nullptr) {
    counted.cgroup = &cgroup;
    counted.totals = &context_.totals[&cgroup];
    counted.arrival = ++arrivals_;
    schedule_placement();
  }
  if (const uint64_t inode = context_.cgroup_id(cgroup); inode != counted.inode) {
    close(counted, State::absent);
    counted.inode = inode;
    enqueue(counted);
  }
}

void CgroupBackend::removed(const Cgroup& cgroup) {
  const auto found = counted_.find(&cgroup);
  if (found == counted_.end()) return;
  close(found->second, State::absent);
  counted_.erase(found);
  schedule_placement();
}

void CgroupBackend::apply_layout() {
  for (auto& [cgroup, counted] : counted_) {
    Faults& faults = context_.host.faults;
    counted.software.close_except(context_.layout.sites(PmuKind::software), *counted.totals,
                                  faults);
    counted.hardware.close_except(hardware_sites(counted), *counted.totals, faults);
    add_to_ancestors(counted);
    enqueue(counted);
  }
  std::set<Slot> slots;
  for (const auto& site : context_.layout.sites(PmuKind::core)) {
    slots.insert(site->slots.begin(), site->slots.end());
  }
  hardware_slots_.assign(slots.begin(), slots.end());
  schedule_placement();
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
  open_queued(kOpeningSlice);
  for (auto& [cgroup, counted] : counted_) {
    if (counted.lease.count() == 0) continue;
    counted.software.read(*counted.totals, context_.host.faults);
    counted.hardware.read(*counted.totals, context_.host.faults);
    add_to_ancestors(counted);
  }
}

BackendStatus CgroupBackend::status() const {
  return {Backend::cgroup, descriptors_, waiting(), 0};
}

const Sites& CgroupBackend::hardware_sites(const Counted& counted) const {
  static const Sites kNone;
  return counted.placement == Placement::own ? context_.layout.sites(PmuKind::core) : kNone;
}

size_t CgroupBackend::descriptors_for(const Counted& counted) const {
  return context_.layout.descriptors(PmuKind::software) + count_events(hardware_sites(counted));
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
          counted.hardware.close_except({}, *counted.totals, context_.host.faults);
          add_to_ancestors(counted);
        }
        counted.placement = placement;
        enqueue(counted);
      });
}

void CgroupBackend::enqueue(Counted& counted) {
  failed_.erase(&counted);
  if (counted.inode == 0) return;  // on v1, until the perf_event hierarchy has it too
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
    const size_t needed = descriptors_for(counted);
    const size_t software = context_.layout.descriptors(PmuKind::software);
    const size_t least = software > 0 ? software : std::max<size_t>(needed, 1);
    victim = queues_.at(own_rank).victim_for(counted.cgroup->id, 1, (needed + least - 1) / least);
  }
  return victim == nullptr ? nullptr : &counted_.at(victim);
}

bool CgroupBackend::admit(Counted& counted, Evict evict) {
  const size_t needed = descriptors_for(counted);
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
  counted.totals->set_counting(PmuKind::software, false);
  counted.totals->set_counting(PmuKind::core, false);
}

void CgroupBackend::open(Counted& counted) {
  Faults& faults = context_.host.faults;
  const Hierarchy& hierarchy = *context_.host.files.mounts().of(Controller::perf_event);
  const Fd directory = open_at(hierarchy.root.get(), counted.cgroup->relative_path(), O_DIRECTORY);
  struct stat status {};
  bool complete = directory && ::fstat(directory.get(), &status) == 0;
  if (const int error = errno; !complete && error != ENOENT && error != ENODEV) {
    faults.report(Fault::perf_open, system_error(error, "can't open cgroup " + counted.cgroup->id));
  }
  if (complete && status.st_ino == counted.inode) {  // otherwise the path has been reused
    complete &=
        counted.software.open_missing(context_.layout.sites(PmuKind::software), context_.kernel,
                                      directory.get(), *counted.totals, faults);
    complete &= counted.hardware.open_missing(hardware_sites(counted), context_.kernel,
                                              directory.get(), *counted.totals, faults);
  }
  counted.totals->set_counting(PmuKind::software, true);
  counted.totals->set_counting(PmuKind::core, counted.placement != Placement::covered);
  if (!complete) {
    failed_.insert(&counted);
    retry_timer_.arm(std::max<Clock::duration>(retry_pause_, kFirstRetry));
  }
}

void CgroupBackend::close(Counted& counted, State new_state) {
  counted.software.close_except({}, *counted.totals, context_.host.faults);
  if (!counted.hardware.empty()) {
    counted.hardware.close_except({}, *counted.totals, context_.host.faults);
    add_to_ancestors(counted);
  }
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
