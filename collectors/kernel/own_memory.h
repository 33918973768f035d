#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cgmeter {

/// What the memory limits of this process's cgroup and of its ancestors allow, in bytes.
struct OwnMemory {
  uint64_t limit = 0;  ///< the lowest of the limits
  uint64_t room = 0;   ///< left before any limit is reached; the page cache counts as free
};

/// Nullopt if no limit is visible. The paths are in the process's own namespaces, not the host's:
/// in a container, the top of the mount is the container's cgroup.
std::optional<OwnMemory> read_own_memory(const std::string& own_cgroups = "/proc/self/cgroup",
                                         const std::string& cgroupfs = "/sys/fs/cgroup");

}  // namespace cgmeter
