#include "collectors/bpf/workload_map.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "collectors/bpf/skeleton.h"

namespace cgmeter {
namespace {

/// In the order of workload_source.
constexpr std::array kSourceControllers{Controller::cpuacct, Controller::cpu, Controller::memory,
                                        Controller::perf_event, Controller::unified};

}  // namespace

// A v1 hierarchy may have several controllers. Its source is the first of them in
// kSourceControllers.
uint32_t WorkloadMap::source_of(Controller controller) const {
  const Mounts& mounts = context_.files.mounts();
  if (mounts.is_v2(controller) || mounts.of(controller) == nullptr) return SOURCE_UNIFIED;
  const auto* first = std::ranges::find_if(kSourceControllers, [&](Controller other) {
    return mounts.of(other) == mounts.of(controller);
  });
  return static_cast<uint32_t>(first - kSourceControllers.begin());
}

uint32_t WorkloadMap::source_bits() const {
  uint32_t bits = 0;
  for (const Controller controller : kSourceControllers) {
    if (context_.files.mounts().of(controller) != nullptr) bits |= 1U << source_of(controller);
  }
  return bits;
}

int WorkloadMap::configure_map(bpf_map* map) const {
  if (map_ != nullptr) return -::bpf_map__reuse_fd(map, ::bpf_map__fd(map_));
  if (allocates_on_demand(running_kernel_version()))
    ::bpf_map__set_map_flags(map, BPF_F_NO_PREALLOC);
  const auto hierarchies = static_cast<uint32_t>(std::max(std::popcount(source_bits()), 1));
  return -::bpf_map__set_max_entries(
      map, static_cast<uint32_t>(context_.settings.sched.max_workloads) * hierarchies);
}

std::vector<workload_key> WorkloadMap::keys_of(const Cgroup& cgroup) const {
  const uint32_t sources = source_bits();
  std::vector<workload_key> keys;
  for (uint32_t source = 0; source < SOURCES; ++source) {
    if ((sources >> source & 1U) == 0) continue;
    const size_t hierarchy =
        context_.files.mounts().index_of(kSourceControllers.at(source)).value();
    if (const uint64_t id = cgroup.directories.at(hierarchy).inode) keys.push_back({id, source});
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
