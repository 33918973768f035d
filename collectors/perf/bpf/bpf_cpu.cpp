#include "collectors/perf/bpf/bpf_cpu.h"

#include <fmt/core.h>

#include <algorithm>

#include "collectors/bpf/has_run.h"

namespace cgmeter {
namespace {

Error setup_error(int code, int cpu) {
  return system_error(code, fmt::format("can't set up BPF counting on CPU {}", cpu));
}

}  // namespace

std::optional<Error> BpfCpu::open_missing(const CpuGroups& wanted, const BackendContext& context,
                                          BpfCounters& counters) {
  for (Group& group : groups_) group.next = nullptr;
  if (!state_known_ && !wanted.empty()) {
    // Deactivate every index first. Otherwise the program would compute a new event's first
    // difference from the last reading of the old event at the same index.
    if (const int error = counters.flush(cpu_, {}, {}, overflows_)) return setup_error(error, cpu_);
    state_known_ = true;
  }
  std::optional<Error> first_error;
  for (const auto& cpu_group : wanted) {
    const auto same = std::ranges::find_if(groups_, [&](const Group& group) {
      return group.cpu_group && group.cpu_group->group == cpu_group->group &&
             group.cpu_group->unschedulable == cpu_group->unschedulable &&
             group.cpu_group->cpu_epoch == cpu_group->cpu_epoch;
    });
    if (same != groups_.end()) {
      same->next = cpu_group;
    } else if (auto error = open(cpu_group, context, counters); !first_error) {
      first_error = std::move(error);
    }
  }
  return first_error;
}

std::optional<Error> BpfCpu::open(const std::shared_ptr<const CpuGroup>& cpu_group,
                                  const BackendContext& context, BpfCounters& counters) {
  const size_t size = cpu_group->slots.size();
  BpfCounters::Indexes used;
  for (const Group& group : groups_) {
    for (const size_t index : group.indexes) used.set(index);
  }
  if (used.count() + size > used.size()) return setup_error(E2BIG, cpu_);
  auto lease = context.host.descriptors.take(cpu_group->group.descriptors());
  if (!lease) return setup_error(EMFILE, cpu_);
  auto opened = OpenGroup::open(
      context.kernel, cpu_group->unschedulable ? dummy_group(size) : cpu_group->group, -1, cpu_);
  if (!opened) return opened.error();

  Group& group =
      groups_.emplace_back(Group{nullptr, cpu_group, std::move(*opened), {}, std::move(*lease)});
  for (size_t index = 0; group.indexes.size() < size; ++index) {
    if (used.test(index)) continue;
    if (const int error = counters.set_event(cpu_, index, group.open.fd(group.indexes.size()))) {
      group.next = nullptr;
      return setup_error(error, cpu_);
    }
    group.indexes.push_back(index);
  }
  return std::nullopt;
}

void BpfCpu::drop_from(size_t limit) {
  for (Group& group : groups_) {
    if (group.next && group.indexes.back() >= limit) group.next = nullptr;
  }
}

int BpfCpu::flush(BpfCounters& counters) {
  if (!state_known_) return 0;
  BpfCounters::Indexes active;
  // An event can reuse the times of the event at the previous index if both are in one group, whose
  // members run together, or if both are software events, which always run.
  BpfCounters::Indexes followers;
  BpfCounters::Indexes software;
  for (const Group& group : groups_) {
    for (size_t i = 0; group.next && i < group.indexes.size(); ++i) {
      const size_t index = group.indexes[i];
      active.set(index);
      followers.set(index, i > 0 && group.indexes[i - 1] + 1 == index);
      software.set(index, group.next->group.kind == PmuKind::software);
    }
  }
  return counters.flush(cpu_, active, followers | (software & software << 1U), overflows_);
}

void BpfCpu::give_up() {
  state_known_ = false;
  for (Group& group : groups_) group.next = nullptr;
}

void BpfCpu::close_unwanted(BpfCounters& counters) {
  for (Group& group : groups_) {
    group.cpu_group = group.next;
    if (group.cpu_group) continue;
    for (const size_t index : group.indexes) counters.clear_event(cpu_, index);
  }
  std::erase_if(groups_, [](const Group& group) { return !group.cpu_group; });
  // A CPU without events needs no flush(), which would interrupt it.
  if (groups_.empty()) state_known_ = false;
}

void BpfCpu::add(std::span<const Count> counts, EventTotals& totals) const {
  for (const Group& group : groups_) {
    for (size_t i = 0; group.cpu_group && i < group.indexes.size(); ++i) {
      const Count& count = counts[group.indexes[i]];
      totals.add(group.cpu_group->slots[i],
                 group.cpu_group->unschedulable ? unmeasured(count) : count);
    }
  }
}

uint32_t BpfCpu::take_overflows(BpfCounters& counters, EventTotals& totals) {
  if (overflows_ == overflows_taken_) return 0;
  std::vector<Count> counts(COUNTERS_MAX_EVENTS);
  if (counters.read_overflowed(cpu_, counts) != 0) return 0;  // retried after the next flush
  overflowed_.resize(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = difference(counts[i], overflowed_[i]);
    overflowed_[i] += counts[i];
  }
  add(counts, totals);
  return (overflows_ - std::exchange(overflows_taken_, overflows_)) & ~PROGRAM_HAS_RUN;
}

size_t BpfCpu::index_limit() const {
  size_t limit = 0;
  for (const Group& group : groups_) {
    if (!group.indexes.empty()) limit = std::max(limit, group.indexes.back() + 1);
  }
  return limit;
}

size_t BpfCpu::descriptors() const {
  size_t descriptors = 0;
  for (const Group& group : groups_) descriptors += group.lease.count();
  return descriptors;
}

void BpfCpu::list_slots(std::set<Slot>& slots) const {
  for (const Group& group : groups_)
    slots.insert(group.cpu_group->slots.begin(), group.cpu_group->slots.end());
}

}  // namespace cgmeter
