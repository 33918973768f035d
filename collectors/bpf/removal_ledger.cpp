#include "collectors/bpf/removal_ledger.h"

#include <unistd.h>

#include <algorithm>
#include <span>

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
  Totals children = of_children_.take(record.id).value_or(Totals());
  Totals siblings = of_children_.take(record.parent_id).value_or(Totals());

  RemovedCounts counts;
  counts.cpu_time = split_cpu_time(pass_up(record.cpu, children.cpu, siblings.cpu), record);
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    const Sums io = pass_up(device.io, children.io[{record.io_serial, device.disk_sequence}],
                            siblings.io[{record.parent_io_serial, device.disk_sequence}]);
    if (io == Sums{}) continue;  // as in io.stat
    counts.io.push_back({{device.major_number, device.minor_number}, {io[0], io[1], io[2], io[3]}});
  }
  if ((record.flags & REMOVAL_HAS_QUOTA) != 0) {
    const auto& [periods, throttled, throttled_ns, bursts, burst_ns] = record.throttling;
    counts.throttling = {periods, throttled, as_in_cpu_stat(throttled_ns), bursts,
                         as_in_cpu_stat(burst_ns)};
  }
  if ((record.flags & REMOVAL_HAS_MEMORY) != 0)
    counts.memory_peak = record.memory_peak_pages * static_cast<unsigned>(::getpagesize());
  if ((record.flags & REMOVAL_HAS_PIDS) != 0) counts.refused_forks = record.refused_forks;

  while (siblings.io.size() > REMOVAL_MAX_DEVICES) siblings.io.erase(siblings.io.begin());
  of_children_.put(record.parent_id, std::move(siblings));
  waiting_.put(record.id, std::move(counts));
}

}  // namespace cgmeter
