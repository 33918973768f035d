#include <algorithm>
#include <limits>

#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

double cpus_of(const Figures& limits) {
  const Number quota = limits[CPU_QUOTA_US];
  const Number period = limits[CPU_PERIOD_US];
  return quota && period ? static_cast<double>(*quota) / static_cast<double>(*period)
                         : std::numeric_limits<double>::infinity();
}

// Of a container and its payload, these two take the lower limits.

void add_cpu_limits(StatsContext& context, const Scrape& scrape, const CgroupSamples& samples) {
  Figures limits = context.figures.fetch(FIGURES_CPU_LIMITS, samples.cgroup, &scrape);
  // The payload has no siblings, so its weight means nothing.
  const Number weight = limits[CPU_WEIGHT];
  if (const Cgroup* payload = payload_of(samples.cgroup)) {
    const Figures inner = context.figures.fetch(FIGURES_CPU_LIMITS, *payload, &scrape);
    if (cpus_of(inner) < cpus_of(limits)) limits = inner;
  }
  samples.add(kCpuPeriod, limits[CPU_PERIOD_US]);
  samples.add(kCpuQuota, limits[CPU_QUOTA_US]);
  samples.add(kCpuShares,
              weight && context.values.is_v2(Controller::cpu) ? shares_of_weight(*weight) : weight);
}

Figures memory_limits(StatsContext& context, const Scrape& scrape, const Cgroup& cgroup) {
  if (cgroup.is_root()) {
    const HostMemory& host = context.proc.memory(scrape.number);
    return {host.total, host.swap_total, 0};
  }
  Figures limits = context.figures.fetch(FIGURES_MEMORY_LIMITS, cgroup, &scrape);
  if (const Cgroup* payload = payload_of(cgroup)) {
    std::ranges::transform(limits, context.figures.fetch(FIGURES_MEMORY_LIMITS, *payload, &scrape),
                           limits.begin(), [](Number outer, Number inner) {
                             return inner > 0U && (outer <= 0U || inner < outer) ? inner : outer;
                           });
  }
  return limits;
}

void collect_limits(StatsContext& context, const Scrape& scrape) {
  for (const CgroupSamples& samples : scrape.cgroups) {
    add_cpu_limits(context, scrape, samples);
    const Figures memory = memory_limits(context, scrape, samples.cgroup);
    samples.add(kMemoryLimit, memory[LIMIT_MEMORY]);
    samples.add(kSwapLimit, memory[LIMIT_SWAP]);
    // Docker writes a reservation to memory.low, the kubelet to memory.min.
    samples.add(kReservation, std::max(memory[LIMIT_MIN], memory[LIMIT_LOW]));
  }
}

}  // namespace

const CollectorFactory make_limits_collector = stateless<collect_limits>;

}  // namespace cgmeter
