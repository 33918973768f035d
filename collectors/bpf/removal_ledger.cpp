#include "collectors/bpf/removal_ledger.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "collectors/bpf/cpu_time_split.h"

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
  Totals children = of_children_.take(record.id).value_or(Totals());
  Totals siblings = of_children_.take(record.parent_id).value_or(Totals());

  RemovedCounts counts;
  counts.cpu_time = final_cpu_time(pass_up(record.cpu, children.cpu, siblings.cpu), record);
  for (const removal_device& device : std::span(record.devices).first(record.device_count)) {
    const Sums io = pass_up(device.io, children.io[{record.io_serial, device.disk_sequence}],
                            siblings.io[{record.parent_io_serial, device.disk_sequence}]);
    if (io == Sums{}) continue;  // as in io.stat
    counts.io.push_back({{device.major_number, device.minor_number}, {io[0], io[1], io[2], io[3]}});
  }
  if ((record.flags & REMOVAL_HAS_QUOTA) != 0) {
    const auto& [periods, throttled, throttled_ns, bursts, burst_ns] = record.throttling;
    counts.throttling = {periods, throttled, in_whole_microseconds(throttled_ns), bursts,
                         in_whole_microseconds(burst_ns)};
  }
  if ((record.flags & REMOVAL_HAS_MEMORY) != 0)
    counts.memory_peak = record.memory_peak_pages * static_cast<unsigned>(::getpagesize());
  if ((record.flags & REMOVAL_HAS_PIDS) != 0) counts.refused_forks = record.refused_forks;

  while (siblings.io.size() > REMOVAL_MAX_DEVICES) siblings.io.erase(siblings.io.begin());
  of_children_.put(record.parent_id, std::move(siblings));
  waiting_.put(record.id, std::move(counts));
}

}  // namespace cgmeter
