#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "base/text.h"
#include "collectors/kernel/cpu_shares.h"
#include "collectors/runtime/cgroup_path.h"
#include "collectors/stats/context.h"
#include "metrics/families.h"

namespace cgmeter {
namespace {

constexpr Family kEffectiveCpuLimit{
    "container_effective_cpu_limit_cores", Family::gauge, Family::real,
    "The lowest CPU limit of the workload and its ancestors. Absent without one."};
constexpr Family kEffectiveMemoryLimit{
    "container_effective_memory_limit_bytes", Family::gauge, Family::count,
    "The lowest memory limit of the workload and its ancestors. Absent without one."};

double cpus_of(const CpuLimits& limits) {
  const Number quota = limits.quota_us;
  const Number period = limits.period_us;
  return quota && period ? static_cast<double>(*quota) / static_cast<double>(*period)
                         : std::numeric_limits<double>::infinity();
}

// For a container with a payload_of(), the next two functions return the stricter of the limits of
// the container's cgroup and the payload cgroup.

CpuLimits cpu_limits(StatsContext& context, const Cgroup& cgroup) {
  CpuLimits limits = context.figures.cpu_limits(cgroup);
  const Cgroup* payload = payload_of(cgroup);
  if (payload == nullptr) return limits;
  CpuLimits inner = context.figures.cpu_limits(*payload);
  inner.weight = limits.weight;  // the payload has no siblings, so its weight has no effect
  limits.read_failed |= inner.read_failed;
  inner.read_failed = limits.read_failed;
  return cpus_of(inner) < cpus_of(limits) ? inner : limits;
}

MemoryLimits memory_limits(StatsContext& context, const Scrape& scrape, const Cgroup& cgroup) {
  if (cgroup.is_root()) {
    const HostMemory& host = context.proc.memory(scrape.number);
    return {host.total, host.swap_total, 0};
  }
  const MemoryLimits limits = context.figures.memory_limits(cgroup);
  const Cgroup* payload = payload_of(cgroup);
  if (payload == nullptr) return limits;
  const MemoryLimits payloads = context.figures.memory_limits(*payload);
  const auto stricter = [](Number outer, Number inner) {
    return inner > 0U && (outer <= 0U || inner < outer) ? inner : outer;
  };
  return {stricter(limits.memory, payloads.memory), stricter(limits.swap, payloads.swap),
          stricter(limits.low, payloads.low), stricter(limits.min, payloads.min),
          limits.read_failed || payloads.read_failed};
}

/// The lowest CPU and memory limits among a cgroup and its ancestors. A limit that could not be
/// read might be the lowest, so it counts as 0, and an effective limit of 0 is never exported.
struct EffectiveLimits {
  double cpus = std::numeric_limits<double>::infinity();
  uint64_t bytes = UINT64_MAX;

  EffectiveLimits lowered_by(const CpuLimits& cpu, const MemoryLimits& memory) const {
    const uint64_t own_bytes = memory.memory > 0U ? *memory.memory : UINT64_MAX;
    return {cpu.read_failed ? 0 : std::min(cpus, cpus_of(cpu)),
            memory.read_failed ? 0 : std::min(bytes, own_bytes)};
  }
};

/// Caches, for one scrape, the effective limits that each ancestor imposes on its children.
/// Ancestors are read even if the filters don't select them, because the limits of an ECS task or a
/// systemd slice are set on a cgroup that is not a container.
class InheritedLimits {
 public:
  explicit InheritedLimits(Fetcher& figures) : figures_(figures) {}

  EffectiveLimits from(const Cgroup* ancestor) {
    if (ancestor == nullptr) return {};
    const auto known = by_instance_.find(ancestor->instance);
    if (known != by_instance_.end()) return known->second;
    return by_instance_[ancestor->instance] =
               from(ancestor->parent)
                   .lowered_by(figures_.cpu_limits(*ancestor), figures_.memory_limits(*ancestor));
  }

 private:
  Fetcher& figures_;
  std::unordered_map<uint64_t, EffectiveLimits> by_instance_;
};

class LimitsCollector final : public Collector {
 public:
  explicit LimitsCollector(StatsContext& context) : context_(context) {}

  void collect(const Scrape& scrape) override {
    const bool has_weights = context_.values.is_v2(Controller::cpu);
    InheritedLimits inherited(context_.figures);
    for (const CgroupSamples& samples : scrape.cgroups) {
      const CpuLimits cpu = cpu_limits(context_, samples.cgroup);
      const Number weight = cpu.weight;
      samples.add(kCpuPeriod, cpu.period_us);
      samples.add(kCpuQuota, cpu.quota_us);
      if (cpu.period_us > 0U) samples.add_real(kCpuLimit, cpu.quota_us ? cpus_of(cpu) : 0);
      samples.add(kCpuShares, weight && has_weights ? shares_of(samples.cgroup, *weight) : weight);
      const MemoryLimits memory = memory_limits(context_, scrape, samples.cgroup);
      samples.add(kMemoryLimit, memory.memory);
      samples.add(kSwapLimit, memory.swap);
      // Docker writes a reservation to memory.low, the kubelet to memory.min.
      samples.add(kReservation, std::max(memory.min, memory.low));
      if (!scrape.reading.subjects()[samples.subject].is_workload) continue;
      const auto [cpus, bytes] = inherited.from(samples.cgroup.parent).lowered_by(cpu, memory);
      if (cpus > 0 && std::isfinite(cpus)) samples.add_real(kEffectiveCpuLimit, cpus);
      if (bytes > 0 && bytes != UINT64_MAX) samples.add(kEffectiveMemoryLimit, bytes);
    }
  }

 private:
  /// Converts a v2 cpu.weight back to v1 shares, by inverting the formula that the kubelet or the
  /// runtime used. Comparing the weight with the shares that the container was created with shows
  /// which formula its runtime uses. The formula is remembered, in case the weight is updated
  /// later.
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
  CgroupSet with_linear_runtime_{context_.observers, Until::removed};
};

}  // namespace

const CollectorFactory make_limits_collector = stateful<LimitsCollector>;

}  // namespace cgmeter
