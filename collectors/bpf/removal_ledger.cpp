#include "collectors/bpf/removal_ledger.h"

#include <unistd.h>

#include <algorithm>
#include <span>
#include <utility>

namespace cgmeter {
namespace {

/// The files have whole microseconds.
uint64_t as_in_cpu_stat(uint64_t nanoseconds) {
  return nanoseconds - nanoseconds % 1000;
}

/// Like cpu.stat, this divides the exact run time in the ratio of the ticks, and lets neither part
/// fall below what it has shown.
std::array<Number, 3> split_cpu_time(std::span<const uint64_t> cpu, const removal_record& record) {
  const uint64_t usage = std::max<uint64_t>(cpu[0], record.user_shown + record.system_shown);
  const auto ticked = static_cast<double>(cpu[1] + cpu[2]);
  const double system_share = ticked > 0 ? static_cast<double>(cpu[2]) / ticked : 0;
  const uint64_t system =
      std::clamp<uint64_t>(static_cast<uint64_t>(system_share * static_cast<double>(usage)),
                           record.system_shown, usage - record.user_shown);
  return {as_in_cpu_stat(usage), as_in_cpu_stat(usage - system), as_in_cpu_stat(system)};
}

}  // namespace

void RemovalLedger::add(const removal_record& record) {
  const Totals totals = totals_of(record);
  add_to_parent(record.parent_id, totals);

  RemovedCounts counts;
  counts.cpu_time = split_cpu_time(totals.cpu, record);
  if ((record.flags & REMOVAL_HAS_QUOTA) != 0) {
    const auto& [periods, throttled, throttled_ns, bursts, burst_ns] = record.throttling;
    counts.throttling = {periods, throttled, as_in_cpu_stat(throttled_ns), bursts,
                         as_in_cpu_stat(burst_ns)};
  }
  if ((record.flags & REMOVAL_HAS_MEMORY) != 0)
    counts.memory_peak = record.memory_peak_pages * static_cast<unsigned>(::getpagesize());
  if ((record.flags & REMOVAL_HAS_PIDS) != 0) counts.refused_forks = record.refused_forks;
  for (const auto& [device, io] : totals.io) {
    if (io != Sums{}) counts.io.push_back({device, {io[0], io[1], io[2], io[3]}});
  }

  if (newer_.size() == kCapacity) older_ = std::exchange(newer_, {});
  newer_[record.id] = std::move(counts);
}

std::optional<RemovedCounts> RemovalLedger::take(uint64_t id) {
  auto entry = newer_.contains(id) ? newer_.extract(id) : older_.extract(id);
  if (!entry) return std::nullopt;
  return std::move(entry.mapped());
}

RemovalLedger::Totals RemovalLedger::totals_of(const removal_record& record) {
  const auto complete = [](Sums& of_children, const removal_sums& sums) {
    for (size_t i = 0; i < of_children.size(); ++i) {
      of_children.at(i) = std::max<uint64_t>(of_children.at(i) + std::span(sums.own)[i],
                                             std::span(sums.flushed)[i]);
    }
  };
  auto children = of_children_.extract(record.id);
  Totals totals = children ? std::move(children.mapped()) : Totals();
  complete(totals.cpu, record.cpu);
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    if (device.major_number == 0) continue;  // a queue without a disk
    complete(totals.io[{device.major_number, device.minor_number}], device.io);
  }
  return totals;
}

void RemovalLedger::add_to_parent(uint64_t parent_id, const Totals& totals) {
  if (of_children_.size() == kCapacity && !of_children_.contains(parent_id)) return;
  const auto add_sums = [](Sums& to, const Sums& more) {
    std::ranges::transform(to, more, to.begin(), std::plus());
  };
  Totals& parent = of_children_[parent_id];
  add_sums(parent.cpu, totals.cpu);
  for (const auto& [device, io] : totals.io) {
    if (parent.io.size() < REMOVAL_MAX_DEVICES || parent.io.contains(device))
      add_sums(parent.io[device], io);
  }
}

}  // namespace cgmeter
