#pragma once

#include <map>
#include <set>
#include <vector>

#include "collectors/perf/bpf/bpf_cpu.h"

namespace cgmeter {

/// Groups the CPUs into classes, within which the event at each index counts for the same slot. By
/// default there is one class, or one for each kind of core. With --perf.aggregate there is one
/// class for each set of CPUs that has its own series.
class CpuClasses {
 public:
  CpuClasses() = default;
  explicit CpuClasses(const std::map<int, BpfCpu>& cpus);

  size_t size() const { return uses_.size(); }
  const ClassByCpu& by_cpu() const { return by_cpu_; }
  const std::set<Slot>& slots() const { return slots_; }
  /// Adds `charge` to `totals`. The charge must have been counted while these classes were in
  /// effect.
  void add(const BpfCounters::Charge& charge, EventTotals& totals) const;

 private:
  std::vector<IndexUses> uses_;  // by class
  ClassByCpu by_cpu_;
  std::set<Slot> slots_;
};

}  // namespace cgmeter
