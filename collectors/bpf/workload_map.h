#pragma once

#include <bpf/libbpf.h>

#include <vector>

#include "collectors/bpf/workload_key.h"
#include "collectors/tree/collector.h"

namespace cgmeter {

/// See workload_key.h. 0 is no workload.
using WorkloadId = uint32_t;

inline uint32_t workload_index(WorkloadId id) {
  return id & ((1U << WORKLOAD_INDEX_BITS) - 1);
}

/// The `workloads` map of workloads.bpf.h. The first program that loads creates the map, and every
/// later one shares it.
class WorkloadMap {
 public:
  explicit WorkloadMap(const CollectorContext& context) : context_(context) {}

  /// Call this on an opened skeleton, before loading. Returns 0 or an errno.
  template <typename Generated>
  int configure(Generated& program) const {
    program.rodata->workload_hierarchies = hierarchy_bits();
    return configure_map(program.maps.workloads);
  }
  /// Call this once the program has loaded. The program must outlive all later changes to the map.
  template <typename Generated>
  void attach(Generated& program) {
    if (map_ == nullptr) map_ = program.maps.workloads;
    versions_.push_back(&program.bss->workloads_version);
  }

  /// The keys under which programs find the cgroup, as it is now.
  std::vector<workload_key> keys_of(const Cgroup& cgroup) const;
  /// Makes the tasks in and below the cgroup `key` belong to the workload `id`.
  void assign(const workload_key& key, WorkloadId id);
  /// Removes the key, unless it has since been assigned to another workload, as after a rename on
  /// v1.
  void unassign(const workload_key& key, WorkloadId id);

 private:
  uint32_t hierarchy_bits() const;
  int configure_map(bpf_map* map) const;
  void increment_versions();

  const CollectorContext& context_;
  const bpf_map* map_ = nullptr;
  std::vector<__u32*> versions_;  // each program's workloads_version
};

}  // namespace cgmeter
