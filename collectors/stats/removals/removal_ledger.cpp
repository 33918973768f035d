#include "collectors/stats/removals/removal_ledger.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "collectors/stats/figures/cpu_time_split.h"
#include "collectors/stats/figures/figures.h"

namespace cgmeter {
namespace {

cpu_time_figures final_cpu_time(const raw_cpu_time& total, const removal_record& record) {
  const auto [user, system] =
      split_cpu_time(total.run, {total.user, total.system}, {record.prev_utime, record.prev_stime});
  return {round_down(user + system, kV2TimeUnitNs), round_down(user, kV2TimeUnitNs),
          round_down(system, kV2TimeUnitNs)};
}

/// Returns a cgroup's total, and adds that total to `of_siblings`, the sum over the removed
/// children of the cgroup's parent. `Sums` is a struct with only __u64 members.
template <typename Sums>
Sums add_to_parent(const Sums& own, const Sums& known, const Sums& of_children, Sums& of_siblings) {
  using Words = std::array<uint64_t, sizeof(Sums) / sizeof(uint64_t)>;
  auto total = std::bit_cast<Words>(own);
  auto siblings = std::bit_cast<Words>(of_siblings);
  for (size_t i = 0; i < total.size(); ++i) {
    total[i] =
        std::max(total[i] + std::bit_cast<Words>(of_children)[i], std::bit_cast<Words>(known)[i]);
    siblings[i] += total[i];
  }
  of_siblings = std::bit_cast<Sums>(siblings);
  return std::bit_cast<Sums>(total);
}

DiskFigures disk_figures(const removal_device& device, const raw_io& io) {
  return {{device.major_number, device.minor_number},
          io.read_bytes,
          io.written_bytes,
          io.reads,
          io.writes};
}

}  // namespace

void RemovalLedger::add(const removal_record& record) {
  const bool is_v2 = record.hierarchy == IN_V2;
  RemovedFigures counts;
  is_v2 ? add_v2_sums(record, counts) : add_v1_sums(record, counts);
  if ((record.flags & REMOVAL_HAS_QUOTA) != 0) {
    auto throttling = as_set<throttling_figures>(figures_from_bpf(record.throttling));
    for (Number* time : {&throttling.throttled_time, &throttling.burst_time})
      *time = round_down(*time, is_v2 ? kV2TimeUnitNs : 1);
    counts.cpu.throttling = throttling;
  }
  if ((record.flags & REMOVAL_HAS_MEMORY) != 0)
    counts.memory_peak = record.memory_peak_pages * static_cast<unsigned>(::getpagesize());
  if ((record.flags & REMOVAL_HAS_PIDS) != 0) counts.refused_forks = record.refused_forks;
  waiting_.put(key_of(record.hierarchy, record.id), std::move(counts));
}

bool RemovalLedger::take(hierarchy_id hierarchy, uint64_t id, RemovedFigures& counts) {
  std::optional<RemovedFigures> part = waiting_.take(key_of(hierarchy, id));
  if (!part) return false;
  // As for an existing cgroup, the CPU time from cpuacct takes precedence over the unified
  // hierarchy's.
  if (part->cpu.time.usage && !counts.cpu.time_is_v1) {
    counts.cpu.time = part->cpu.time;
    counts.cpu.time_is_v1 = part->cpu.time_is_v1;
  }
  if (part->cpu.throttling) counts.cpu.throttling = part->cpu.throttling;
  if (part->memory_peak) counts.memory_peak = part->memory_peak;
  if (part->refused_forks) counts.refused_forks = part->refused_forks;
  if (!part->disks.empty()) counts.disks = std::move(part->disks);
  return true;
}

void RemovalLedger::add_v2_sums(const removal_record& record, RemovedFigures& counts) {
  Totals children = of_children_.take(record.id).value_or(Totals());
  Totals siblings = of_children_.take(record.parent_id).value_or(Totals());
  counts.cpu.time = final_cpu_time(
      add_to_parent(record.own_cpu, record.known_cpu, children.cpu, siblings.cpu), record);
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    const raw_io io = add_to_parent(device.own, device.known,
                                    children.io[{record.io_serial, device.disk_sequence}],
                                    siblings.io[{record.parent_io_serial, device.disk_sequence}]);
    if (io.read_bytes + io.written_bytes + io.reads + io.writes == 0) continue;  // as in io.stat
    counts.disks.push_back(disk_figures(device, io));
  }
  while (siblings.io.size() > REMOVAL_MAX_DEVICES) siblings.io.erase(siblings.io.begin());
  of_children_.put(record.parent_id, std::move(siblings));
}

void RemovalLedger::add_v1_sums(const removal_record& record, RemovedFigures& counts) const {
  if ((record.flags & REMOVAL_HAS_CPU_TIME) != 0) {
    const uint64_t usage = record.known_cpu.run;
    CpuTimeSplit split{record.known_cpu.user, record.known_cpu.system};
    const CpuTimeSplit shown{record.prev_utime, record.prev_stime};
    // Only a kernel that scales the times sets prev_cputime (`shown`). So if a kernel before 5.17
    // has set it, that kernel has a backport of the scaling.
    if (scales_cpuacct_ || shown.user + shown.system > 0)
      split = split_cpu_time(usage, split, shown);
    counts.cpu.time = {usage, round_down(split.user, kCpuacctTickNs),
                       round_down(split.system, kCpuacctTickNs)};
    counts.cpu.time_is_v1 = true;
  }
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    DiskFigures& disk = counts.disks.emplace_back(disk_figures(device, device.known));
    disk.total_bytes =
        device.known.read_bytes + device.known.written_bytes + device.discarded_bytes;
    disk.sync_bytes = device.sync_bytes;
    disk.async_bytes = device.async_bytes;
    disk.discarded_bytes = device.discarded_bytes;
  }
}

}  // namespace cgmeter
