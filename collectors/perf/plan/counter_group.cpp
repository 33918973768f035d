#include "collectors/perf/plan/counter_group.h"

#include <algorithm>

#include "base/text.h"
#include "config/event_list.h"

namespace cgmeter {

std::string CounterGroup::title() const {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Member& member : members) names.push_back(member.event);
  return names.size() > 1 ? "{" + join(names, ",") + "}" : join(names, ",");
}

CounterGroup dummy_group(size_t size) {
  const CounterGroup::Member dummy{
      "dummy", {"software", PmuKind::software, PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}};
  return {"software", PmuKind::software, std::vector(size, dummy)};
}

Result<OpenGroup> OpenGroup::open(PerfKernel& kernel, const CounterGroup& group, int cgroup_fd,
                                  int cpu, Start start) {
  OpenGroup opened(kernel);
  opened.members_.reserve(group.members.size());
  for (const CounterGroup::Member& member : group.members) {
    const bool leads = opened.members_.empty();
    perf_event_attr attr = member.encoding.attributes();
    attr.disabled = leads && start == Start::together;
    attr.pinned = leads && group.pinned;
    attr.exclusive = leads && group.exclusive;
    // Only the leader gets PERF_FORMAT_GROUP. With that flag, on many kernels a read of a sibling
    // still reads the old leader after the group has been broken up.
    if (!leads) attr.read_format &= ~uint64_t{PERF_FORMAT_GROUP};
    Fd fd = kernel.open(attr, cgroup_fd, cpu, leads ? -1 : opened.fd(0));
    if (!fd) {
      const int error = errno;
      return system_error(error, fmt::format("can't open '{}' on CPU {}", member.event, cpu));
    }
    opened.members_.push_back({std::move(fd), {}, leads});
  }
  if (start == Start::together && !kernel.enable(opened.fd(0))) {
    const int error = errno;
    return system_error(error, fmt::format("can't start {} on CPU {}", group.title(), cpu));
  }
  if (!group.pinned || start != Start::together) return opened;

  // The kernel stops a pinned group that finds no free counters. CPU-wide events are read by the
  // BPF program, which can neither detect a stopped group nor restart it. A pinned CPU-wide group
  // keeps its counters once it has them, so it can only be stopped right here. If it has been,
  // reopen it unpinned, so that it waits for counters.
  std::vector<Count> counts(opened.size());
  if (cgroup_fd < 0 && opened.read_led_by(0, counts) == -ENODATA) {
    CounterGroup waiting = group;
    waiting.pinned = false;
    return open(kernel, waiting, cgroup_fd, cpu, start);
  }
  auto clock = open(kernel, dummy_group(1), cgroup_fd, cpu);
  if (!clock) return clock.error();
  opened.clock_ = std::make_unique<OpenGroup>(std::move(*clock));
  return opened;
}

int OpenGroup::read(std::span<Count> differences) {
  return clock_ ? read_pinned(differences) : read_members(differences);
}

int OpenGroup::read_pinned(std::span<Count> differences) {
  Count elapsed;
  if (const int error = clock_->read({&elapsed, 1})) return error;
  int error = read_members(differences);
  if (error != ENODATA) return error;
  if (!kernel_->enable(fd(0))) return errno;
  error = read_members(differences);
  if (error != 0 && error != ENODATA) return error;
  for (Count& count : differences.first(size())) {
    if (error == ENODATA) count = {};  // stopped again: there are still no free counters
    count.enabled = std::max(count.enabled, elapsed.enabled);
  }
  return 0;
}

int OpenGroup::read_members(std::span<Count> differences) {
  const std::span<Count> counts = differences.first(members_.size());
  for (size_t done = 0; done < counts.size();) {
    const int got = read_led_by(done, counts.subspan(done));
    if (got < 0) return -got;
    done += static_cast<size_t>(got);
    // A short read means that the kernel has made each member a leader, with its final values.
    broken_up_ |= done < counts.size();
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = difference(counts[i], members_[i].last);
    members_[i].last += counts[i];
  }
  fill_in_stopped_times(counts);
  return 0;
}

// If a value advanced while its times stood still, sets the times to the wall time since the last
// read. The kernel may start a cgroup's perf clock on a CPU only at the next context switch there,
// which on a nohz_full CPU may never come. With no switch, the cgroup was on the CPU and the group
// was on its counters for the whole interval.
void OpenGroup::fill_in_stopped_times(std::span<Count> differences) {
  const Clock::time_point before = std::exchange(last_read_, Clock::now());
  if (std::ranges::none_of(differences, is_timeless)) return;
  const auto elapsed = static_cast<uint64_t>(std::chrono::nanoseconds(last_read_ - before).count());
  for (Count& count : differences) {
    if (count.enabled == 0 && count.running == 0) count.enabled = count.running = elapsed;
  }
}

int OpenGroup::read_led_by(size_t leader, std::span<Count> counts) {
  constexpr size_t kHeader = 3;  // members, enabled, running
  std::array<uint64_t, kHeader + kMaxEvents> words;
  const ssize_t bytes = kernel_->read(fd(leader), words);
  if (bytes < 0) return -errno;
  if (bytes == 0) return -ENODATA;  // a pinned group that found no free counters
  const size_t got = static_cast<size_t>(bytes) / sizeof(uint64_t);
  if (!members_[leader].opened_as_leader) {  // value, enabled, running
    if (got != 3) return -EIO;
    counts[0] = {words[0], words[1], words[2]};
    return 1;
  }
  if (got <= kHeader || words[0] != got - kHeader || words[0] > counts.size()) return -EIO;
  for (size_t i = 0; i < words[0]; ++i) counts[i] = {words.at(kHeader + i), words[1], words[2]};
  return static_cast<int>(words[0]);
}

}  // namespace cgmeter
