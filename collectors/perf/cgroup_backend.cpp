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
      work_timer_(context.host.loop, [this] { work_for(kOpeningSlice); }),
      retry_timer_(context.host.loop, [this] { retry_failed(); }) {}

void CgroupBackend::changed(const Cgroup& cgroup, std::string_view file) {
  if (moves_tasks(file)) {
    for (const Cgroup* affected : {&cgroup, cgroup.parent}) {  // the task may come from the parent
      const auto found = counted_.find(affected);
      if (found != counted_.end() && std::exchange(found->second.has_tasks, {})) place_again();
    }
  }
  if (!file.empty()) return;
  if (!cgroup.selected) return removed(cgroup);
  Counted& counted = counted_[&cgroup];
  if (counted.cgroup == nullptr) {
    counted.cgroup = &cgroup;
    counted.tally = &context_.tallies[&cgroup];
    counted.arrival = ++arrivals_;
    place_again();
  }
  if (const uint64_t inode = context_.cgroup_id(cgroup); inode != counted.inode) {
    close(counted, Standing::out);
    counted.inode = inode;
    enqueue(counted);
  }
}

void CgroupBackend::removed(const Cgroup& cgroup) {
  const auto found = counted_.find(&cgroup);
  if (found == counted_.end()) return;
  close(found->second, Standing::out);
  counted_.erase(found);
  place_again();
}

void CgroupBackend::follow_layout() {
  for (auto& [cgroup, counted] : counted_) {
    Faults& faults = context_.host.faults;
    counted.software.close_except(context_.layout.sites(PmuKind::software), *counted.tally, faults);
    counted.hardware.close_except(hardware_sites(counted), *counted.tally, faults);
    pass_up(counted);
    enqueue(counted);
  }
  std::set<Slot> slots;
  for (const auto& site : context_.layout.sites(PmuKind::core)) {
    slots.insert(site->slots.begin(), site->slots.end());
  }
  hardware_slots_.assign(slots.begin(), slots.end());
  place_again();
}

void CgroupBackend::finish_opening() {
  work_for(std::chrono::hours(1));
}

void CgroupBackend::read() {
  // Tasks can be born into a cgroup, or exit, without any file being written.
  for (auto& [cgroup, counted] : counted_) {
    if (std::exchange(counted.has_tasks, {})) placement_stale_ = true;
  }
  retry_failed();
  work_for(kOpeningSlice);
  for (auto& [cgroup, counted] : counted_) {
    if (counted.lease.count() == 0) continue;
    counted.software.read(*counted.tally, context_.host.faults);
    counted.hardware.read(*counted.tally, context_.host.faults);
    pass_up(counted);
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

void CgroupBackend::place_again() {
  placement_stale_ = !hardware_slots_.empty();
  if (placement_stale_) work_timer_.arm({});
}

void CgroupBackend::place() {
  place_hardware_events(
      context_.host.tree.root(), [this](const Cgroup& cgroup) { return has_tasks(cgroup); },
      [this](const Cgroup& cgroup, Placement placement) {
        Counted& counted = counted_.at(&cgroup);
        if (counted.placement == placement) return;
        if (counted.placement == Placement::own) {
          counted.hardware.close_except({}, *counted.tally, context_.host.faults);
          pass_up(counted);
        }
        counted.placement = placement;
        enqueue(counted);
      });
}

void CgroupBackend::enqueue(Counted& counted) {
  failed_.erase(&counted);
  if (counted.inode == 0) return;  // on v1, until the perf_event hierarchy has it too
  pending_.insert(&counted);
  work_timer_.arm({});
}

void CgroupBackend::work_for(Clock::duration time) {
  const auto deadline = Clock::now() + time;
  if (std::exchange(placement_stale_, false)) place();
  do {
    Counted* waiter = room_made_ ? next_in_line() : nullptr;
    if (waiter != nullptr &&
        (pending_.empty() || rank_of(*waiter->cgroup) <= rank_of(*(*pending_.begin())->cgroup))) {
      room_made_ = admit(*waiter, Claim::as_waiter);
      if (room_made_) open(*waiter);
    } else if (pending_.empty()) {
      return;
    } else {
      Counted& next = *pending_.extract(pending_.begin()).value();
      if (admit(next, Claim::as_newcomer)) open(next);
    }
  } while (Clock::now() < deadline);
  work_timer_.arm({});
}

size_t CgroupBackend::waiting() const {
  size_t waiting = 0;
  for (const FairQueue& share : shares_) waiting += share.waiting();
  return waiting;
}

CgroupBackend::Counted* CgroupBackend::next_in_line() {
  for (const FairQueue& share : shares_) {
    if (const Cgroup* next = share.next_in_line()) return &counted_.at(next);
  }
  return nullptr;
}

CgroupBackend::Counted* CgroupBackend::to_displace_for(const Counted& counted, Claim claim) {
  const size_t own_rank = rank_of(*counted.cgroup);
  const Cgroup* loser = nullptr;
  for (size_t rank = shares_.size() - 1; rank > own_rank && loser == nullptr; --rank) {
    loser = shares_.at(rank).first_to_yield();
  }
  if (loser == nullptr && claim == Claim::as_newcomer) {
    // It may take several that have only software events to make room for one with all.
    const size_t needed = descriptors_for(counted);
    const size_t software = context_.layout.descriptors(PmuKind::software);
    const size_t least = software > 0 ? software : std::max<size_t>(needed, 1);
    loser =
        shares_.at(own_rank).to_displace_for(counted.cgroup->id, 1, (needed + least - 1) / least);
  }
  return loser == nullptr ? nullptr : &counted_.at(loser);
}

bool CgroupBackend::admit(Counted& counted, Claim claim) {
  const size_t needed = descriptors_for(counted);
  const size_t budget = context_.host.settings.perf.max_descriptors;
  bool shortage_known = waiting() > 0;
  FairQueue& share = shares_.at(rank_of(*counted.cgroup));
  room_made_ |= needed < counted.lease.count();
  descriptors_ -= std::exchange(counted.lease, {}).count();
  share.set(*counted.cgroup, Standing::waits);
  for (;;) {
    auto lease =
        descriptors_ + needed <= budget ? context_.host.descriptors.take(needed) : std::nullopt;
    if (lease) {
      counted.lease = std::move(*lease);
      descriptors_ += needed;
      share.set(*counted.cgroup, needed > 0 ? Standing::holds : Standing::out);
      return true;
    }
    if (!std::exchange(shortage_known, true)) {
      context_.host.faults.report(
          Fault::perf_budget,
          {0, "too few descriptors to count every cgroup; containers go first",
           "Raise --perf.max-descriptors and the limit on open files, or use --perf.backend=bpf"});
    }
    Counted* loser = needed <= budget ? to_displace_for(counted, claim) : nullptr;
    turn_away(loser != nullptr ? *loser : counted);
    if (loser == nullptr) return false;
  }
}

void CgroupBackend::turn_away(Counted& counted) {
  close(counted, Standing::waits);
  counted.tally->set_counting(PmuKind::software, false);
  counted.tally->set_counting(PmuKind::core, false);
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
  if (complete && status.st_ino == counted.inode) {  // or else the path is already another's
    complete &=
        counted.software.open_missing(context_.layout.sites(PmuKind::software), context_.kernel,
                                      directory.get(), *counted.tally, faults);
    complete &= counted.hardware.open_missing(hardware_sites(counted), context_.kernel,
                                              directory.get(), *counted.tally, faults);
  }
  counted.tally->set_counting(PmuKind::software, true);
  counted.tally->set_counting(PmuKind::core, counted.placement != Placement::covered);
  if (!complete) {
    failed_.insert(&counted);
    retry_timer_.arm(std::max<Clock::duration>(retry_pause_, kFirstRetry));
  }
}

void CgroupBackend::close(Counted& counted, Standing then) {
  counted.software.close_except({}, *counted.tally, context_.host.faults);
  if (!counted.hardware.empty()) {
    counted.hardware.close_except({}, *counted.tally, context_.host.faults);
    pass_up(counted);
  }
  shares_.at(rank_of(*counted.cgroup)).set(*counted.cgroup, then);
  pending_.erase(&counted);
  failed_.erase(&counted);
  if (counted.lease.count() == 0) return;
  descriptors_ -= std::exchange(counted.lease, {}).count();
  room_made_ = true;
  if (waiting() > 0) work_timer_.arm({});
}

void CgroupBackend::pass_up(Counted& counted) {
  if (counted.placement != Placement::own || hardware_slots_.empty()) return;
  std::vector<Tally*> sums;
  for (const Cgroup* above = counted.cgroup->parent; above != nullptr && !above->is_root();
       above = above->parent) {
    if (const auto found = counted_.find(above); found != counted_.end()) {
      sums.push_back(found->second.tally);
    }
  }
  counted.tally->pass_up(hardware_slots_, sums);
}

void CgroupBackend::retry_failed() {
  retry_pause_ = failed_.empty()
                     ? Clock::duration::zero()
                     : std::clamp<Clock::duration>(2 * retry_pause_, kFirstRetry, kSlowestRetry);
  while (!failed_.empty()) enqueue(**failed_.begin());
}

}  // namespace cgmeter
