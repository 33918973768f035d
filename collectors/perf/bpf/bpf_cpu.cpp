#include "collectors/perf/bpf/bpf_cpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

namespace cgmeter {
namespace {

Error setup_error(int code, int cpu) {
  return system_error(code, fmt::format("can't set up BPF counting on CPU {}", cpu));
}

}  // namespace

counters_source source_of(const CounterGroup& group) {
  const Encoding& event = group.members.front().encoding;
  if (group.kind != PmuKind::software) return COUNTERS_LEADER;
  if (event.type == PERF_TYPE_TRACEPOINT) return COUNTERS_DIRECT_READ;
  if (event.type != PERF_TYPE_SOFTWARE) return COUNTERS_LEADER;
  const uint64_t config = event.config.front();
  // cpu-clock and task-clock count all of the time, whatever the event's exclude_* bits say.
  if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK)
    return COUNTERS_CLOCK;
  // Context switches happen in kernel mode, so rq->nr_switches can't stand in for an event with
  // exclude_kernel.
  return config == PERF_COUNT_SW_CONTEXT_SWITCHES && !event.exclude_kernel ? COUNTERS_SCHEDULER
                                                                           : COUNTERS_DIRECT_READ;
}

std::optional<Error> BpfCpu::open_missing(const CpuGroups& wanted, const BackendContext& context,
                                          BpfCounters& counters) {
  for (Group& group : groups_) group.is_wanted = false;
  std::optional<Error> first_error;
  for (const auto& cpu_group : wanted) {
    const auto same = std::ranges::find_if(groups_, [&](const Group& group) {
      return !group.is_wanted && group.cpu_group->group == cpu_group->group &&
             group.cpu_group->unschedulable == cpu_group->unschedulable &&
             group.cpu_group->cpu_epoch == cpu_group->cpu_epoch &&
             group.indexes.size() == cpu_group->slots.size();
    });
    if (same != groups_.end()) {
      same->cpu_group = cpu_group;
      same->is_wanted = true;
    } else if (auto error = open(cpu_group, context, counters); !first_error) {
      first_error = std::move(error);
    }
  }
  return first_error;
}

std::optional<Error> BpfCpu::open(const std::shared_ptr<const CpuGroup>& cpu_group,
                                  const BackendContext& context, BpfCounters& counters) {
  const size_t size = cpu_group->slots.size();
  std::bitset<COUNTERS_MAX_EVENTS> used;
  for (const Group& group : groups_) {
    for (const size_t index : group.indexes) used.set(index);
  }
  if (used.count() + size > used.size()) return setup_error(E2BIG, cpu_);
  auto lease = context.host.descriptors.take(cpu_group->group.descriptors());
  if (!lease) return setup_error(EMFILE, cpu_);
  // Context switches are taken from rq->nr_switches, so a dummy event is opened instead. A real
  // context-switches event would add overhead to every switch, even if it is never read.
  const bool is_dummy =
      cpu_group->unschedulable || source_of(cpu_group->group) == COUNTERS_SCHEDULER;
  auto opened =
      OpenGroup::open(context.kernel, is_dummy ? dummy_group(size) : cpu_group->group, -1, cpu_);
  if (!opened) return opened.error();

  Group& group =
      groups_.emplace_back(Group{cpu_group, true, std::move(*opened), {}, std::move(*lease)});
  for (size_t index = 0; group.indexes.size() < size; ++index) {
    if (used.test(index)) continue;
    if (const int error = counters.set_event(cpu_, index, group.open.fd(group.indexes.size()))) {
      group.is_wanted = false;
      return setup_error(error, cpu_);
    }
    group.indexes.push_back(index);
  }
  return std::nullopt;
}

void BpfCpu::widen(BpfLoadParams& shape) const {
  for (const Group& group : groups_) {
    if (group.indexes.empty()) continue;
    shape.events_per_cpu = std::max(shape.events_per_cpu, group.indexes.back() + 1);
    shape.calls_helpers |= source_of(group.cpu_group->group) == COUNTERS_LEADER;
  }
}

void BpfCpu::drop_beyond(const BpfLoadParams& shape) {
  for (Group& group : groups_) {
    group.is_wanted = group.is_wanted && group.indexes.back() < shape.events_per_cpu &&
                      (shape.calls_helpers || source_of(group.cpu_group->group) != COUNTERS_LEADER);
  }
}

IndexUses BpfCpu::uses() const {
  IndexUses uses;
  for (const Group& group : groups_) {
    for (size_t i = 0; group.is_wanted && i < group.indexes.size(); ++i) {
      const CpuGroup& cpu_group = *group.cpu_group;
      const size_t index = group.indexes[i];
      // The members of a group run together, so they have the same times.
      const bool follows = i > 0 && group.indexes[i - 1] + 1 == index;
      uses.resize(std::max(uses.size(), index + 1));
      uses[index] = {cpu_group.slots[i], follows ? COUNTERS_FOLLOWER : source_of(cpu_group.group),
                     cpu_group.unschedulable};
    }
  }
  return uses;
}

int BpfCpu::flush(BpfCounters& counters, uint32_t cpu_class) {
  if (groups_.empty()) return 0;  // a CPU without events gets no IPI
  const IndexUses wanted = uses();
  counters_plan plan{.cpu_class = cpu_class, .is_counting = wanted.empty() ? 0U : 1U};
  std::ranges::transform(wanted, std::begin(plan.sources),
                         [](const IndexUse& use) { return static_cast<uint8_t>(use.source); });
  const int error = counters.flush(cpu_, plan);
  follows_old_plan_ = error != 0 && counters.stop(cpu_) != 0;
  if (error == 0) return 0;
  for (Group& group : groups_) group.is_wanted = false;
  return error;
}

void BpfCpu::close_unwanted(BpfCounters& counters) {
  if (follows_old_plan_) return;
  for (const Group& group : groups_) {
    if (group.is_wanted) continue;
    for (const size_t index : group.indexes) counters.clear_event(cpu_, index);
  }
  std::erase_if(groups_, [](const Group& group) { return !group.is_wanted; });
}

size_t BpfCpu::descriptors() const {
  size_t descriptors = 0;
  for (const Group& group : groups_) descriptors += group.lease.count();
  return descriptors;
}

}  // namespace cgmeter
