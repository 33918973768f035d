#include "collectors/perf/bpf/cpu_classes.h"

#include <algorithm>

namespace cgmeter {

CpuClasses::CpuClasses(const std::map<int, BpfCpu>& cpus) {
  std::map<IndexUses, uint32_t> classes;
  for (const auto& [number, cpu] : cpus) {
    const auto [found, is_new] = classes.try_emplace(cpu.uses(), classes.size());
    by_cpu_[number] = found->second;
    if (!is_new) continue;
    uses_.push_back(found->first);
    for (const IndexUse& use : found->first) slots_.insert(use.slot);
  }
}

void CpuClasses::add(const BpfCounters::Charge& charge, EventTotals& totals) const {
  if (charge.cpu_class >= uses_.size()) return;
  const IndexUses& uses = uses_[charge.cpu_class];
  for (size_t i = 0; i < std::min(uses.size(), charge.counts.size()); ++i) {
    Count count = charge.counts[i];
    if (uses[i].source == COUNTERS_CLOCK) count.value = charge.elapsed_ns;
    if (uses[i].source == COUNTERS_SCHEDULER) count.value = charge.switches;
    if (uses[i].source < COUNTERS_LEADER) count.enabled = count.running = charge.elapsed_ns;
    totals.add(uses[i].slot, uses[i].unschedulable ? unmeasured(count) : count);
  }
}

}  // namespace cgmeter
