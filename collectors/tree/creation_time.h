#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// In seconds since 1970, or 0 if it is unknown.
uint64_t read_boot_time(const std::string& procfs);

/// The kernel records no creation time. The best estimate is the oldest mtime of the directory,
/// which a new child can advance, and of a file that is never written.
std::optional<std::chrono::system_clock::time_point> creation_time(const Cgroup& cgroup,
                                                                   const Mounts& mounts,
                                                                   uint64_t boot_time);

}  // namespace cgmeter
