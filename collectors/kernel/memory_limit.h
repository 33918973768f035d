#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter {

/// The lowest memory limit, in bytes, of this process's cgroup and of those above it. Nothing if
/// none can be found. `own_root` is this process's root, where its container's cgroup is mounted.
std::optional<uint64_t> own_memory_limit(const Mounts& mounts, const std::string& own_root = "/");

}  // namespace cgmeter
