#include <algorithm>
#include <limits>
#include <unordered_set>

#include "collectors/kernel/cpu_shares.h"
#include "collectors/runtime/cgroup_path.h"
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

Figures cpu_limits(StatsContext& context, const Scrape& scrape, const Cgroup& cgroup) {
  const Figures limits = context.figures.fetch(FIGURES_CPU_LIMITS, cgroup, &scrape);
  const Cgroup* payload = payload_of(cgroup);
  if (payload == nullptr) return limits;
  Figures inner = context.figures.fetch(FIGURES_CPU_LIMITS, *payload, &scrape);
  inner[CPU_WEIGHT] = limits[CPU_WEIGHT];  // the payload has no siblings, so its own means nothing
  return cpus_of(inner) < cpus_of(limits) ? inner : limits;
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

class LimitsCollector final : public Collector {
 public:
  explicit LimitsCollector(StatsContext& context) : context_(context) {}

  void removed(const Cgroup& cgroup) override { with_linear_runtime_.erase(&cgroup); }

  void collect(const Scrape& scrape) override {
    const bool has_weights = context_.values.is_v2(Controller::cpu);
    for (const CgroupSamples& samples : scrape.cgroups) {
      const Figures cpu = cpu_limits(context_, scrape, samples.cgroup);
      const Number weight = cpu[CPU_WEIGHT];
      samples.add(kCpuPeriod, cpu[CPU_PERIOD_US]);
      samples.add(kCpuQuota, cpu[CPU_QUOTA_US]);
      samples.add(kCpuShares, weight && has_weights ? shares_of(samples.cgroup, *weight) : weight);
      const Figures memory = memory_limits(context_, scrape, samples.cgroup);
      samples.add(kMemoryLimit, memory[LIMIT_MEMORY]);
      samples.add(kSwapLimit, memory[LIMIT_SWAP]);
      // Docker writes a reservation to memory.low, the kubelet to memory.min.
      samples.add(kReservation, std::max(memory[LIMIT_MIN], memory[LIMIT_LOW]));
    }
  }

 private:
  /// Undoes the conversion of whoever wrote the weight. The shares that a container was created
  /// with reveal its runtime's formula, which is remembered for the weights of later updates.
  uint64_t shares_of(const Cgroup& cgroup, uint64_t weight) {
    using enum WeightFormula;
    const bool is_kubelets = cgroup.role.kind == CgroupRole::pod || is_parent_of_pods(cgroup.id);
    if (is_kubelets) return shares_of_weight(weight, linear);
    if (const uint64_t asked = cgroup.container ? cgroup.container->cpu_shares : 0) {
      if (weight == weight_of_shares(asked, curved)) return asked;
      if (weight == weight_of_shares(asked, linear)) {
        with_linear_runtime_.insert(&cgroup);
        return asked;
      }
    }
    return shares_of_weight(weight, with_linear_runtime_.contains(&cgroup) ? linear : curved);
  }

  StatsContext& context_;
  std::unordered_set<const Cgroup*> with_linear_runtime_;
};

}  // namespace

const CollectorFactory make_limits_collector = stateful<LimitsCollector>;

}  // namespace cgmeter
