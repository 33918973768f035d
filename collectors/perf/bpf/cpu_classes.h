#pragma once

#include <map>
#include <set>
#include <vector>

#include "collectors/perf/bpf/bpf_cpu.h"

namespace cgmeter {

/// The CPUs, grouped by the slots that their events count for. By default there is one class, or
/// one for each kind of core. --perf.aggregate makes one for each of its series.
class CpuClasses {
 public:
  CpuClasses() = default;
  explicit CpuClasses(const std::map<int, BpfCpu>& cpus);

  size_t size() const { return uses_.size(); }
  const ClassByCpu& by_cpu() const { return by_cpu_; }
  const std::set<Slot>& slots() const { return slots_; }
  /// Adds a charge that was counted with these classes.
  void add(const BpfCounters::Charge& charge, EventTotals& totals) const;

 private:
  std::vector<IndexUses> uses_;  // by class
  ClassByCpu by_cpu_;
  std::set<Slot> slots_;
};

}  // namespace cgmeter
