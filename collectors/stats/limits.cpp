#include <algorithm>
#include <limits>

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

/// 0 without one. Of a container and its payload, the lower.
Number memory_limit(StatsContext& context, const Cgroup& cgroup, std::string_view file) {
  constexpr uint64_t kLargestLimit = uint64_t{1} << 62;  // v1 writes "no limit" as nearly 2^63
  const auto read = [&](const Cgroup& level) {
    const Number limit = context.values.limit(level, Controller::memory, file);
    return limit > kLargestLimit ? 0 : limit;
  };
  const Cgroup* payload = payload_of(cgroup);
  const Number outer = read(cgroup);
  const Number inner = payload != nullptr ? read(*payload) : std::nullopt;
  return inner > 0U && (outer <= 0U || inner < outer) ? inner : outer;
}

struct CpuLimit {
  Number quota_us;  ///< unknown without a quota
  Number period_us;

  double cpus() const {
    return quota_us && period_us ? static_cast<double>(*quota_us) / static_cast<double>(*period_us)
                                 : std::numeric_limits<double>::infinity();
  }
};

CpuLimit cpu_limit(StatsContext& context, const Cgroup& cgroup) {
  CpuLimit limit;
  if (!context.values.is_v2(Controller::cpu)) {
    limit = {context.values.limit(cgroup, Controller::cpu, "cpu.cfs_quota_us"),
             cpu_setting(context, cgroup, "cpu.cfs_period_us")};
  } else if (const auto max =
                 context.values.setting(cgroup, Controller::cpu, "cpu.max", parse_cpu_max)) {
    limit = {max->quota_us, max->period_us};
  }
  if (limit.quota_us == kUnlimited) limit.quota_us.reset();
  return limit;
}

void add_cpu_limits(StatsContext& context, const Cgroup& cgroup, const CgroupSamples& samples) {
  CpuLimit limit = cpu_limit(context, cgroup);
  if (const Cgroup* payload = payload_of(cgroup)) {
    limit = std::ranges::min(limit, cpu_limit(context, *payload), {}, &CpuLimit::cpus);
  }
  samples.add(kCpuPeriod, limit.period_us);
  samples.add(kCpuQuota, limit.quota_us);
  // The payload has no siblings, so its weight means nothing.
  if (!context.values.is_v2(Controller::cpu)) {
    samples.add(kCpuShares, cpu_setting(context, cgroup, "cpu.shares"));
  } else if (const Number weight = cpu_setting(context, cgroup, "cpu.weight")) {
    samples.add(kCpuShares, shares_of_weight(*weight));
  }
}

void collect_limits(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    const Cgroup& cgroup = samples.cgroup;
    add_cpu_limits(context, cgroup, samples);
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
