#include "collectors/perf/cgroup/open_sites.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

/// A group that has been enabled for this long without running is taken to be blocked. This is
/// several times longer than any group waits for its turn under multiplexing.
constexpr uint64_t kBlockedAfter = 200'000'000;  // ns
constexpr std::chrono::milliseconds kRemovalTime{90};

/// The cgroup's directory for perf_event_open(). Absent if it has been removed or replaced.
Read<Fd> open_perf_directory(const BackendContext& context, const Cgroup& cgroup) {
  const Hierarchy& hierarchy = *context.host.files.mounts().of(Controller::perf_event);
  Fd directory = open_at(hierarchy.root.get(), cgroup.relative_path(), O_DIRECTORY);
  struct stat status {};
  if (directory && ::fstat(directory.get(), &status) == 0) {
    if (status.st_ino != context.cgroup_id(cgroup)) return std::nullopt;
    return directory;
  }
  const int error = errno;
  if (error == ENOENT || error == ENODEV) return std::nullopt;
  return system_error(error, "can't open cgroup " + cgroup.id);
}

bool runs_only_on_isolated_cpus(const BackendContext& context, const Cgroup& cgroup,
                                const SiteList& sites) {
  CgroupFileCache& files = context.host.files;
  const bool v2 = files.mounts().is_v2(Controller::cpuset);
  const auto text = files.once(cgroup, Controller::cpuset,
                               v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus");
  const auto cpus = text ? parse_range_list(trim(*text)) : std::nullopt;
  if (!cpus) return false;
  bool any_isolated = false;  // a new cpuset on v1 is empty
  for (const auto& site : sites.sites()) {
    if (!std::ranges::binary_search(*cpus, site->cpu)) continue;
    if (!site->isolated) return false;
    any_isolated = true;
  }
  return any_isolated;
}

bool is_opened_alike(const CounterGroup& a, const CounterGroup& b) {
  return a.kind == b.kind && a.pinned == b.pinned && a.exclusive == b.exclusive;
}

}  // namespace

void OpenSites::keep_only(const SiteList& wanted, Reach reach) {
  for (auto next = open_.begin(); next != open_.end();) {
    Entry& entry = next->second;
    const auto new_slot = [&](const Part& part) {
      const auto place =
          part.slot == kNoSlot ? std::nullopt : wanted.find(*entry.site, part.member);
      return place ? place->site->slots[place->member] : kNoSlot;
    };
    const bool changes =
        std::ranges::any_of(entry.parts, [&](auto& part) { return new_slot(part) != part.slot; });
    if (changes) read(entry);
    for (Part& part : entry.parts) part.slot = new_slot(part);
    follow_site(entry, wanted);
    next = changes ? close_unused(next, reach) : std::next(next);
  }
  std::erase_if(rested_,
                [&](const auto& site) { return !wanted.find(*site, site->slots.size() - 1); });
}

// If all of the entry's remaining events belong to one group in `wanted`, and that group has the
// same PMU kind and the same pinned and exclusive flags, points the entry at that group.
void OpenSites::follow_site(Entry& entry, const SiteList& wanted) {
  std::shared_ptr<const Site> site;
  std::vector<Part> parts = entry.parts;
  for (Part& part : parts) {
    if (part.slot == kNoSlot) continue;
    const auto place = wanted.find(*entry.site, part.member);
    if (!place || (site && site != place->site)) return;
    site = place->site;
    part.member = place->member;
  }
  if (!site || !is_opened_alike(site->group, entry.site->group)) return;
  entry.site = std::move(site);
  entry.parts = std::move(parts);
}

OpenSites::Entries::iterator OpenSites::close_unused(Entries::iterator entry, Reach reach) {
  auto& [site, group, parts, is_dummy, starved] = entry->second;
  if (std::ranges::all_of(parts, [](const Part& part) { return part.slot == kNoSlot; })) {
    if (site->isolated && reach == Reach::housekeeping)
      context_->parked.add(std::move(group), site->group.descriptors(), context_->host);
    return open_.erase(entry);
  }
  const size_t first = site->group.kind == PmuKind::software ? 0 : 1;
  for (size_t i = parts.size(); i-- > first;) {
    if (parts[i].slot != kNoSlot) continue;
    group.close(i);
    parts.erase(parts.begin() + static_cast<ptrdiff_t>(i));
  }
  return std::next(entry);
}

OpenSites::Unopened OpenSites::open_missing(const SiteList& wanted, const Cgroup* cgroup,
                                            Reach reach) {
  if (reach == Reach::housekeeping && cgroup != nullptr &&
      std::ranges::any_of(wanted.sites(), [](const auto& site) { return site->isolated; }) &&
      runs_only_on_isolated_cpus(*context_, *cgroup, wanted)) {
    reach = Reach::all;
  }
  Unopened unopened;
  Read<Fd> directory;
  for (const auto& site : wanted.sites()) {
    std::vector<Part> parts = missing_parts(*site);
    if (parts.empty()) continue;
    if (site->isolated && reach == Reach::housekeeping) {
      unopened.out_of_reach = true;
      continue;
    }
    if (cgroup != nullptr && !directory) directory = open_perf_directory(*context_, *cgroup);
    if (cgroup != nullptr && !directory) {
      if (directory.failure()) context_->host.faults.report(Fault::perf_open, *directory.failure());
      return {.failed = true};
    }
    if (const auto error = open(site, std::move(parts), directory ? directory->get() : -1)) {
      report_open_error(cgroup, *error);
      unopened.failed = true;
    }
  }
  return unopened;
}

// ENOENT means that the cgroup has no perf_event css. Either it never had one, which is a fault, or
// the cgroup is being removed, and the kernel takes the css away a moment before the directory.
void OpenSites::report_open_error(const Cgroup* cgroup, const Error& error) {
  Faults& faults = context_->host.faults;
  if (cgroup == nullptr || error.code != ENOENT) {
    faults.report(Fault::perf_open, error);
    return;
  }
  if (!lacks_css_since_) lacks_css_since_ = Clock::now();
  const bool lasts = cgroup->found_at_start || Clock::now() - *lacks_css_since_ > kRemovalTime;
  if (lasts && open_perf_directory(*context_, *cgroup)) {
    faults.report(Fault::perf_open,
                  why_children_lack_perf(context_->host.files.mounts()).value_or(error));
  }
}

bool OpenSites::is_resting(const Site& site) const {
  return site.resting || std::ranges::any_of(rested_, [&](const auto& rested) {
           return rested->cpu == site.cpu && rested->group == site.group;
         });
}

// Returns the members of `site` that have to be opened. A software event that is already open stays
// in its existing group, but a hardware group can only be opened as a whole.
std::vector<OpenSites::Part> OpenSites::missing_parts(const Site& site) const {
  std::vector<Part> parts;
  for (uint32_t i = 0; i < site.slots.size(); ++i) parts.push_back({i, site.slots[i]});
  const bool software = site.group.kind == PmuKind::software;
  if (software) std::erase_if(parts, [](const Part& part) { return part.slot == kNoSlot; });
  for (auto [next, end] = open_.equal_range(site.cpu); next != end; ++next) {
    const Entry& entry = next->second;
    if (!is_opened_alike(entry.site->group, site.group)) continue;
    if (software) {
      std::erase_if(parts, [&](const Part& part) {
        return std::ranges::count(entry.parts, part.slot, &Part::slot) > 0;
      });
    } else if (entry.is_dummy == is_resting(site) &&

               std::ranges::equal(entry.parts, parts, {}, &Part::slot, &Part::slot)) {
      return {};
    }
  }
  return parts;
}

std::optional<Error> OpenSites::open(const std::shared_ptr<const Site>& site,
                                     std::vector<Part> parts, int cgroup_fd) {
  const bool is_dummy = is_resting(*site);
  std::optional<CounterGroup> substitute;
  if (is_dummy) {
    substitute = dummy_group(parts.size());
  } else if (parts.size() < site->slots.size()) {
    substitute = {site->group.pmu, site->group.kind};
    for (const Part& part : parts) substitute->members.push_back(site->group.members[part.member]);
  }
  auto group = OpenGroup::open(context_->kernel, substitute ? *substitute : site->group, cgroup_fd,
                               site->cpu);
  if (!group) return group.error();
  Entry entry{site, std::move(*group), std::move(parts), is_dummy};
  take_over(entry);
  for (const Part& part : entry.parts) totals_->add(part.slot, {});
  open_.emplace(site->cpu, std::move(entry));
  return std::nullopt;
}

// Hands counting over to `successor` from the open groups that count the same events on its CPU.
// The successor is read, then the old groups for the last time, then the successor again. The
// successor's counts are used from its first read on, so no count is lost, and at most the span
// between its two reads is counted twice. If that span was long, because this thread was delayed,
// the successor's counts for the span are discarded and the handover is tried again.
void OpenSites::take_over(Entry& successor) {
  constexpr uint64_t kLongestOverlap = 100'000;  // ns
  constexpr int kTries = 4;
  const auto is_replaced = [&](const Part& part) {
    return part.slot != kNoSlot && std::ranges::count(successor.parts, part.slot, &Part::slot) > 0;
  };
  std::vector<Entries::iterator> predecessors;
  for (auto [next, end] = open_.equal_range(successor.site->cpu); next != end; ++next) {
    if (std::ranges::any_of(next->second.parts, is_replaced)) predecessors.push_back(next);
  }
  if (predecessors.empty()) return;

  std::vector<Count> overlap(successor.parts.size());
  static_cast<void>(successor.group.read(overlap));
  int error = 0;
  for (int tries = 0; tries < kTries; ++tries) {
    for (const auto& predecessor : predecessors) read(predecessor->second);
    error = successor.group.read(overlap);
    if (error != 0 || overlap[0].enabled <= kLongestOverlap) break;
  }
  if (error == 0) add(successor, overlap);
  for (const auto& predecessor : predecessors) {
    for (Part& part : predecessor->second.parts) {
      if (is_replaced(part)) part.slot = kNoSlot;
    }
    close_unused(predecessor, Reach::all);
  }
}

void OpenSites::read() {
  for (auto& [cpu, entry] : open_) read(entry);
}

void OpenSites::read(Entry& entry) {
  // Not on the stack, where it would be zeroed for each of a scrape's many reads.
  thread_local std::array<Count, kMaxEvents> differences;
  const Site& site = *entry.site;
  if (const int error = entry.group.read(differences)) {
    context_->host.faults.report(
        Fault::perf_read,
        system_error(error, fmt::format("can't read {} on CPU {}", site.group.title(), site.cpu)));
    return;
  }
  add(entry, differences);
}

void OpenSites::add(Entry& entry, std::span<const Count> differences) {
  entry.starved = differences[0].running > 0 ? 0 : entry.starved + differences[0].enabled;
  for (size_t i = 0; i < entry.parts.size(); ++i) {
    const Count& difference = differences[i];
    totals_->add(entry.parts[i].slot, entry.is_dummy ? unmeasured(difference) : difference);
  }
}

bool OpenSites::rest_blockers() {
  const size_t rested_before = rested_.size();
  for (auto next = open_.begin(); next != open_.end();) {
    const auto first = next;
    const int cpu = next->first;
    const Entry* largest = nullptr;
    bool all_starved = true;
    for (; next != open_.end() && next->first == cpu; ++next) {
      const Entry& entry = next->second;
      if (entry.site->group.kind != PmuKind::core || entry.is_dummy) continue;
      all_starved &= entry.starved >= kBlockedAfter;
      if (largest == nullptr || entry.parts.size() > largest->parts.size()) largest = &entry;
    }
    if (largest == nullptr || !all_starved) continue;
    if (!largest->site->larger_than_others || is_resting(*largest->site)) continue;
    rested_.push_back(largest->site);
    context_->retrials.add(largest->site->group, cpu);
    for (auto freed = first; freed != next; ++freed) freed->second.starved = 0;
  }
  return rested_.size() > rested_before;
}

bool OpenSites::wake(const CounterGroup& group) {
  return std::erase_if(rested_, [&](const auto& site) { return site->group == group; }) > 0;
}

}  // namespace cgmeter
