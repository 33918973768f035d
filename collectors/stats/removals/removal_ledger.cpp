#include "collectors/stats/removals/removal_ledger.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "collectors/stats/figures/cpu_time_split.h"

namespace cgmeter {
namespace {

std::array<Number, 3> final_cpu_time(std::span<const uint64_t> cpu, const removal_record& record) {
  const auto [user, system] =
      split_cpu_time(cpu[0], {cpu[1], cpu[2]}, {record.user_shown, record.system_shown});
  return {in_whole_microseconds(user + system), in_whole_microseconds(user),
          in_whole_microseconds(system)};
}

/// Returns a cgroup's total, and adds that to its siblings'.
template <typename Sums>
Sums pass_up(const removal_sums& sums, const Sums& of_children, Sums& of_siblings) {
  Sums total{};
  for (size_t i = 0; i < total.size(); ++i) {
    total.at(i) =
        std::max<uint64_t>(of_children.at(i) + std::span(sums.own)[i], std::span(sums.known)[i]);
    of_siblings.at(i) += total.at(i);
  }
  return total;
}

}  // namespace

void RemovalLedger::add(const removal_record& record) {
  const bool is_v2 = record.hierarchy == REMOVED_FROM_V2;
  RemovedCounts counts;
  is_v2 ? add_v2_sums(record, counts) : add_v1_sums(record, counts);
  if ((record.flags & REMOVAL_HAS_QUOTA) != 0) {
    const auto as_in_file = [&](uint64_t ns) { return is_v2 ? in_whole_microseconds(ns) : ns; };
    const auto& [periods, throttled, throttled_ns, bursts, burst_ns] = record.throttling;
    counts.throttling = {periods, throttled, as_in_file(throttled_ns)};
    if ((record.flags & REMOVAL_HAS_BURSTS) != 0) {
      counts.throttling[3] = bursts;
      counts.throttling[4] = as_in_file(burst_ns);
    }
  }
  if ((record.flags & REMOVAL_HAS_MEMORY) != 0)
    counts.memory_peak = record.memory_peak_pages * static_cast<unsigned>(::getpagesize());
  if ((record.flags & REMOVAL_HAS_PIDS) != 0) counts.refused_forks = record.refused_forks;
  waiting_.put(key_of(record.hierarchy, record.id), std::move(counts));
}

bool RemovalLedger::take(removal_hierarchy hierarchy, uint64_t id, RemovedCounts& counts) {
  std::optional<RemovedCounts> part = waiting_.take(key_of(hierarchy, id));
  if (!part) return false;
  // As for a living cgroup, cpuacct wins over the unified hierarchy.
  if (part->cpu_time[0] && !counts.cpu_time_is_v1) {
    counts.cpu_time = part->cpu_time;
    counts.cpu_time_is_v1 = part->cpu_time_is_v1;
  }
  if (part->throttling[0]) counts.throttling = part->throttling;
  if (part->memory_peak) counts.memory_peak = part->memory_peak;
  if (part->refused_forks) counts.refused_forks = part->refused_forks;
  if (!part->io.empty()) counts.io = std::move(part->io);
  return true;
}

void RemovalLedger::add_v2_sums(const removal_record& record, RemovedCounts& counts) {
  Totals children = of_children_.take(record.id).value_or(Totals());
  Totals siblings = of_children_.take(record.parent_id).value_or(Totals());
  counts.cpu_time = final_cpu_time(pass_up(record.cpu, children.cpu, siblings.cpu), record);
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    const Sums io = pass_up(device.io, children.io[{record.io_serial, device.disk_sequence}],
                            siblings.io[{record.parent_io_serial, device.disk_sequence}]);
    if (io == Sums{}) continue;  // as in io.stat
    counts.io.push_back({{device.major_number, device.minor_number}, {io[0], io[1], io[2], io[3]}});
  }
  while (siblings.io.size() > REMOVAL_MAX_DEVICES) siblings.io.erase(siblings.io.begin());
  of_children_.put(record.parent_id, std::move(siblings));
}

void RemovalLedger::add_v1_sums(const removal_record& record, RemovedCounts& counts) const {
  if ((record.flags & REMOVAL_HAS_CPU_TIME) != 0) {
    const uint64_t usage = record.cpu.known[0];
    CpuTimeSplit split{record.cpu.known[1], record.cpu.known[2]};
    const CpuTimeSplit shown{record.user_shown, record.system_shown};
    // Only a kernel that scales records what it has shown, which reveals a backport.
    if (scales_cpuacct_ || shown.user + shown.system > 0)
      split = split_cpu_time(usage, split, shown);
    counts.cpu_time = {usage, in_whole_ticks(split.user), in_whole_ticks(split.system)};
    counts.cpu_time_is_v1 = true;
  }
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    const auto& [read, written, reads, writes] = device.io.known;
    counts.io.push_back({{device.major_number, device.minor_number},
                         {read, written, reads, writes, device.sync_bytes, device.async_bytes,
                          device.discarded_bytes}});
  }
}

}  // namespace cgmeter
