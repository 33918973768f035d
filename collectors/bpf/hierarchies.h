#pragma once

#include <algorithm>
#include <array>

#include "collectors/bpf/hierarchy_id.h"
#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter {

/// Indexed by hierarchy_id.
inline constexpr std::array<Controller, HIERARCHY_IDS> kHierarchyControllers{
    Controller::unified, Controller::cpuacct, Controller::cpu,       Controller::memory,
    Controller::pids,    Controller::blkio,   Controller::perf_event};

/// The hierarchy that has one of kHierarchyControllers. IN_V2 also if the controller is not
/// mounted.
inline hierarchy_id hierarchy_id_of(const Mounts& mounts, Controller controller) {
  if (mounts.of(controller) == nullptr) return IN_V2;
  const auto* first = std::ranges::find_if(kHierarchyControllers, [&](Controller other) {
    return mounts.of(other) == mounts.of(controller);
  });
  return static_cast<hierarchy_id>(first - kHierarchyControllers.begin());
}

}  // namespace cgmeter
