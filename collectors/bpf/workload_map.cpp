#include "collectors/bpf/workload_map.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "collectors/bpf/hierarchies.h"
#include "collectors/bpf/skeleton.h"

namespace cgmeter {

uint32_t WorkloadMap::hierarchy_bits() const {
  const Mounts& mounts = context_.files.mounts();
  uint32_t bits = 0;
  for (const Controller controller :
       {Controller::cpuacct, Controller::cpu, Controller::memory, Controller::blkio,
        Controller::perf_event, Controller::unified}) {
    if (mounts.of(controller) != nullptr) bits |= 1U << hierarchy_id_of(mounts, controller);
  }
  return bits;
}

int WorkloadMap::configure_map(bpf_map* map) const {
  if (map_ != nullptr) return -::bpf_map__reuse_fd(map, ::bpf_map__fd(map_));
  if (allocates_on_demand(running_kernel_version()))
    ::bpf_map__set_map_flags(map, BPF_F_NO_PREALLOC);
  const auto hierarchies = static_cast<uint32_t>(std::max(std::popcount(hierarchy_bits()), 1));
  return -::bpf_map__set_max_entries(
      map, static_cast<uint32_t>(context_.settings.sched.max_workloads) * hierarchies);
}

std::vector<workload_key> WorkloadMap::keys_of(const Cgroup& cgroup) const {
  const uint32_t bits = hierarchy_bits();
  std::vector<workload_key> keys;
  for (uint32_t hierarchy = 0; hierarchy < HIERARCHY_IDS; ++hierarchy) {
    if ((bits >> hierarchy & 1U) == 0) continue;
    const size_t index =
        context_.files.mounts().index_of(kHierarchyControllers.at(hierarchy)).value();
    if (const uint64_t id = cgroup.directories.at(index).inode) keys.push_back({id, hierarchy});
  }
  return keys;
}

void WorkloadMap::assign(const workload_key& key, WorkloadId id) {
  if (const int status = ::bpf_map_update_elem(::bpf_map__fd(map_), &key, &id, BPF_ANY))
    context_.faults.count(Fault::bpf, system_error(-status, "can't add a workload to the BPF map"));
  increment_versions();
}

void WorkloadMap::unassign(const workload_key& key, WorkloadId id) {
  WorkloadId current = 0;
  if (::bpf_map_lookup_elem(::bpf_map__fd(map_), &key, &current) != 0 || current != id) return;
  ::bpf_map_delete_elem(::bpf_map__fd(map_), &key);
  increment_versions();
}

void WorkloadMap::increment_versions() {
  for (__u32* version : versions_) ++std::atomic_ref(*version);
}

}  // namespace cgmeter
