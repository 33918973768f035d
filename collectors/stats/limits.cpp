#include <algorithm>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kCpuShares{"container_spec_cpu_shares", Family::gauge, Family::count,
                            "Weight against sibling cgroups, where 1024 is the default."};
constexpr Family kSwapLimit{
    "container_spec_memory_swap_limit_bytes", Family::gauge, Family::count,
    "Limit on swap (v2) or on memory and swap together (v1), or 0 without one."};
constexpr Family kReservation{"container_spec_memory_reservation_limit_bytes", Family::gauge,
                              Family::count,
                              "Memory that reclaim takes last, or 0 without a reservation."};

Number cpu_setting(StatsContext& context, const Cgroup& cgroup, std::string_view file) {
  return context.values.setting(cgroup, Controller::cpu, file, parse_single_number);
}

Number memory_limit(StatsContext& context, const Cgroup& cgroup, std::string_view file) {
  constexpr uint64_t kLargestLimit = uint64_t{1} << 62;  // v1 writes "no limit" as nearly 2^63
  const Number limit = context.values.limit(cgroup, Controller::memory, file);
  return limit > kLargestLimit ? 0 : limit;
}

void add_cpu_limits_v1(StatsContext& context, const Cgroup& cgroup, const CgroupSamples& samples) {
  samples.add(kCpuPeriod, cpu_setting(context, cgroup, "cpu.cfs_period_us"));
  samples.add(kCpuShares, cpu_setting(context, cgroup, "cpu.shares"));
  const Number quota = context.values.limit(cgroup, Controller::cpu, "cpu.cfs_quota_us");
  if (quota != kUnlimited) samples.add(kCpuQuota, quota);
}

void add_cpu_limits_v2(StatsContext& context, const Cgroup& cgroup, const CgroupSamples& samples) {
  if (const auto bandwidth =
          context.values.setting(cgroup, Controller::cpu, "cpu.max", parse_cpu_max)) {
    samples.add(kCpuPeriod, bandwidth->period_us);
    if (bandwidth->quota_us != kUnlimited) samples.add(kCpuQuota, bandwidth->quota_us);
  }
  if (const Number weight = cpu_setting(context, cgroup, "cpu.weight")) {
    samples.add(kCpuShares, shares_of_weight(*weight));
  }
}

void collect_limits(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Cgroup& cgroup = samples.cgroup;
    if (context.values.is_v2(Controller::cpu)) {
      add_cpu_limits_v2(context, cgroup, samples);
    } else {
      add_cpu_limits_v1(context, cgroup, samples);
    }
    if (cgroup.is_root()) {
      const HostMemory& host = context.proc.memory(scrape.number);
      samples.add(kMemoryLimit, host.total);
      samples.add(kSwapLimit, host.swap_total);
      samples.add(kReservation, 0);
    } else if (context.values.is_v2(Controller::memory)) {
      samples.add(kMemoryLimit, memory_limit(context, cgroup, "memory.max"));
      samples.add(kSwapLimit, memory_limit(context, cgroup, "memory.swap.max"));
      // Docker writes a reservation to memory.low, the kubelet to memory.min.
      samples.add(kReservation, std::max<Number>({memory_limit(context, cgroup, "memory.min"),
                                                  memory_limit(context, cgroup, "memory.low")}));
    } else {
      samples.add(kMemoryLimit, memory_limit(context, cgroup, "memory.limit_in_bytes"));
      samples.add(kSwapLimit, memory_limit(context, cgroup, "memory.memsw.limit_in_bytes"));
      samples.add(kReservation, memory_limit(context, cgroup, "memory.soft_limit_in_bytes"));
    }
  }
}

}  // namespace

const CollectorFactory make_limits_collector = stateless<collect_limits>;

}  // namespace cgmeter
