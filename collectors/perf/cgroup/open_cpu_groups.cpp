#include "collectors/perf/cgroup/open_cpu_groups.h"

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

/// Opens the cgroup's directory for perf_event_open(). Absent if the directory has been removed, or
/// if another cgroup has taken the path.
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
                                const CpuGroupList& cpu_groups) {
  CgroupFileCache& files = context.host.files;
  const bool v2 = files.mounts().is_v2(Controller::cpuset);
  const auto text = files.once(cgroup, Controller::cpuset,
                               v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus");
  const auto cpus = text ? parse_range_list(trim(*text)) : std::nullopt;
  if (!cpus) return false;
  bool any_isolated = false;  // a new cpuset on v1 is empty
  for (const auto& cpu_group : cpu_groups.cpu_groups()) {
    if (!std::ranges::binary_search(*cpus, cpu_group->cpu)) continue;
    if (!cpu_group->isolated) return false;
    any_isolated = true;
  }
  return any_isolated;
}

bool is_opened_alike(const CounterGroup& a, const CounterGroup& b) {
  return a.kind == b.kind && a.pinned == b.pinned && a.exclusive == b.exclusive;
}

}  // namespace

void OpenCpuGroups::keep_only(const CpuGroupList& wanted, Reach reach) {
  for (auto next = open_.begin(); next != open_.end();) {
    Entry& entry = next->second;
    const auto new_slot = [&](const Part& part) {
      const auto place =
          part.slot == kNoSlot ? std::nullopt : wanted.find(*entry.cpu_group, part.member);
      return place ? place->cpu_group->slots[place->member] : kNoSlot;
    };
    const bool changes =
        std::ranges::any_of(entry.parts, [&](auto& part) { return new_slot(part) != part.slot; });
    if (changes) read(entry);
    for (Part& part : entry.parts) part.slot = new_slot(part);
    adopt_wanted_group(entry, wanted);
    next = changes ? close_unused(next, reach) : std::next(next);
  }
  std::erase_if(unschedulable_, [&](const auto& cpu_group) {
    return !wanted.find(*cpu_group, cpu_group->slots.size() - 1);
  });
}

// If all of the entry's remaining events belong to one group in `wanted`, and that group has the
// same PMU kind and the same pinned and exclusive flags, points the entry at that group.
void OpenCpuGroups::adopt_wanted_group(Entry& entry, const CpuGroupList& wanted) {
  std::shared_ptr<const CpuGroup> cpu_group;
  std::vector<Part> parts = entry.parts;
  for (Part& part : parts) {
    if (part.slot == kNoSlot) continue;
    const auto place = wanted.find(*entry.cpu_group, part.member);
    if (!place || (cpu_group && cpu_group != place->cpu_group)) return;
    cpu_group = place->cpu_group;
    part.member = place->member;
  }
  if (!cpu_group || !is_opened_alike(cpu_group->group, entry.cpu_group->group)) return;
  entry.cpu_group = std::move(cpu_group);
  entry.parts = std::move(parts);
}

OpenCpuGroups::Entries::iterator OpenCpuGroups::close_unused(Entries::iterator entry, Reach reach) {
  auto& [cpu_group, group, parts, is_dummy, starved] = entry->second;
  if (std::ranges::all_of(parts, [](const Part& part) { return part.slot == kNoSlot; })) {
    if (cpu_group->isolated && reach == Reach::housekeeping)
      context_->parked.add(std::move(group), cpu_group->group.descriptors(), context_->host);
    return open_.erase(entry);
  }
  const size_t first = cpu_group->group.kind == PmuKind::software ? 0 : 1;
  for (size_t i = parts.size(); i-- > first;) {
    if (parts[i].slot != kNoSlot) continue;
    group.close(i);
    parts.erase(parts.begin() + static_cast<ptrdiff_t>(i));
  }
  return std::next(entry);
}

OpenCpuGroups::Unopened OpenCpuGroups::open_missing(const CpuGroupList& wanted,
                                                    const Cgroup* cgroup, Reach reach) {
  if (reach == Reach::housekeeping && cgroup != nullptr &&
      std::ranges::any_of(wanted.cpu_groups(),
                          [](const auto& cpu_group) { return cpu_group->isolated; }) &&
      runs_only_on_isolated_cpus(*context_, *cgroup, wanted)) {
    reach = Reach::all;
  }
  Unopened unopened;
  Read<Fd> directory;
  for (const auto& cpu_group : wanted.cpu_groups()) {
    std::vector<Part> parts = missing_parts(*cpu_group);
    if (parts.empty()) continue;
    if (cpu_group->isolated && reach == Reach::housekeeping) {
      unopened.out_of_reach = true;
      continue;
    }
    if (cgroup != nullptr && !directory) directory = open_perf_directory(*context_, *cgroup);
    if (cgroup != nullptr && !directory) {
      if (directory.failure()) context_->host.faults.report(Fault::perf_open, *directory.failure());
      return {.failed = true};
    }
    if (const auto error = open(cpu_group, std::move(parts), directory ? directory->get() : -1)) {
      report_open_error(cgroup, *error);
      unopened.failed = true;
    }
  }
  return unopened;
}

// ENOENT means that the cgroup has no perf_event css. Either it never had one, which is a fault, or
// the cgroup is being removed, and the kernel takes the css away a moment before the directory.
void OpenCpuGroups::report_open_error(const Cgroup* cgroup, const Error& error) {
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

bool OpenCpuGroups::is_unschedulable(const CpuGroup& cpu_group) const {
  return cpu_group.unschedulable || std::ranges::any_of(unschedulable_, [&](const auto& known) {
           return known->cpu == cpu_group.cpu && known->group == cpu_group.group;
         });
}

// Returns the members of `cpu_group` that have to be opened. A software event that is already open
// stays in its existing group, but a hardware group can only be opened as a whole.
std::vector<OpenCpuGroups::Part> OpenCpuGroups::missing_parts(const CpuGroup& cpu_group) const {
  std::vector<Part> parts;
  parts.reserve(cpu_group.slots.size());
  for (uint32_t i = 0; i < cpu_group.slots.size(); ++i) parts.push_back({i, cpu_group.slots[i]});
  const bool software = cpu_group.group.kind == PmuKind::software;
  if (software) std::erase_if(parts, [](const Part& part) { return part.slot == kNoSlot; });
  for (auto [next, end] = open_.equal_range(cpu_group.cpu); next != end; ++next) {
    const Entry& entry = next->second;
    if (!is_opened_alike(entry.cpu_group->group, cpu_group.group)) continue;
    if (software) {
      std::erase_if(parts, [&](const Part& part) {
        return std::ranges::count(entry.parts, part.slot, &Part::slot) > 0;
      });
    } else if (entry.is_dummy == is_unschedulable(cpu_group) &&

               std::ranges::equal(entry.parts, parts, {}, &Part::slot, &Part::slot)) {
      return {};
    }
  }
  return parts;
}

std::optional<Error> OpenCpuGroups::open(const std::shared_ptr<const CpuGroup>& cpu_group,
                                         std::vector<Part> parts, int cgroup_fd) {
  const bool is_dummy = is_unschedulable(*cpu_group);
  std::optional<CounterGroup> substitute;
  if (is_dummy) {
    substitute = dummy_group(parts.size());
  } else if (parts.size() < cpu_group->slots.size()) {
    substitute = {cpu_group->group.pmu, cpu_group->group.kind};
    for (const Part& part : parts)
      substitute->members.push_back(cpu_group->group.members[part.member]);
  }
  auto group = OpenGroup::open(context_->kernel, substitute ? *substitute : cpu_group->group,
                               cgroup_fd, cpu_group->cpu);
  if (!group) return group.error();
  Entry entry{cpu_group, std::move(*group), std::move(parts), is_dummy};
  take_over(entry);
  for (const Part& part : entry.parts) totals_->add(part.slot, {});
  open_.emplace(cpu_group->cpu, std::move(entry));
  return std::nullopt;
}

// Hands counting over to `successor` from the open groups that count the same events on its CPU.
// The successor is read, then the old groups for the last time, then the successor again. The
// successor's counts are used from its first read on, so no count is lost, and at most the span
// between its two reads is counted twice. If that span was long, because this thread was delayed,
// the successor's counts for the span are discarded and the handover is tried again.
void OpenCpuGroups::take_over(Entry& successor) {
  constexpr uint64_t kLongestOverlap = 100'000;  // ns
  constexpr int kTries = 4;
  const auto is_replaced = [&](const Part& part) {
    return part.slot != kNoSlot && std::ranges::count(successor.parts, part.slot, &Part::slot) > 0;
  };
  std::vector<Entries::iterator> predecessors;
  for (auto [next, end] = open_.equal_range(successor.cpu_group->cpu); next != end; ++next) {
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

void OpenCpuGroups::read() {
  for (auto& [cpu, entry] : open_) read(entry);
}

void OpenCpuGroups::read(Entry& entry) {
  // A buffer on the stack would be zeroed for each of a scrape's many reads.
  thread_local std::array<Count, kMaxEvents> differences;
  const CpuGroup& cpu_group = *entry.cpu_group;
  if (const int error = entry.group.read(differences)) {
    context_->host.faults.report(
        Fault::perf_read, system_error(error, fmt::format("can't read {} on CPU {}",
                                                          cpu_group.group.title(), cpu_group.cpu)));
    return;
  }
  add(entry, differences);
}

void OpenCpuGroups::add(Entry& entry, std::span<const Count> differences) {
  entry.starved = differences[0].running > 0 ? 0 : entry.starved + differences[0].enabled;
  for (size_t i = 0; i < entry.parts.size(); ++i) {
    const Count& difference = differences[i];
    totals_->add(entry.parts[i].slot, entry.is_dummy ? unmeasured(difference) : difference);
  }
}

bool OpenCpuGroups::mark_blockers_unschedulable() {
  const size_t known_before = unschedulable_.size();
  for (auto next = open_.begin(); next != open_.end();) {
    const auto first = next;
    const int cpu = next->first;
    const Entry* largest = nullptr;
    bool all_starved = true;
    for (; next != open_.end() && next->first == cpu; ++next) {
      const Entry& entry = next->second;
      if (entry.cpu_group->group.kind != PmuKind::core || entry.is_dummy) continue;
      all_starved &= entry.starved >= kBlockedAfter;
      if (largest == nullptr || entry.parts.size() > largest->parts.size()) largest = &entry;
    }
    if (largest == nullptr || !all_starved) continue;
    if (!largest->cpu_group->larger_than_others || is_unschedulable(*largest->cpu_group)) continue;
    unschedulable_.push_back(largest->cpu_group);
    context_->retrials.add(largest->cpu_group->group, cpu);
    for (auto freed = first; freed != next; ++freed) freed->second.starved = 0;
  }
  return unschedulable_.size() > known_before;
}

bool OpenCpuGroups::mark_schedulable(const CounterGroup& group) {
  return std::erase_if(unschedulable_,
                       [&](const auto& cpu_group) { return cpu_group->group == group; }) > 0;
}

}  // namespace cgmeter
