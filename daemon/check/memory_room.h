#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cgmeter {

/// The bytes that this process can allocate before it reaches the memory limit of its cgroup or of
/// an ancestor. The page cache counts as free. Nothing if no limit is visible.
///
/// The paths are the process's own view, not the host's: in a container, the top of the mount is
/// the container's cgroup.
std::optional<uint64_t> memory_room(const std::string& own_cgroups = "/proc/self/cgroup",
                                    const std::string& cgroupfs = "/sys/fs/cgroup");

}  // namespace cgmeter
