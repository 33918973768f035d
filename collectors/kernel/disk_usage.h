#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>

#include "base/result.h"

namespace cgmeter {

struct DiskUsage {
  uint64_t bytes = 0;
  uint64_t inodes = 0;
  dev_t device = 0;
  uint64_t filesystem_bytes = 0;
};

/// Counts like `du -x`: stays on one filesystem and counts hard links once. Follows symlinks only
/// in the `rootfs` part of the path. Holds two descriptors, at any depth. Calls `keep_going` for
/// each entry, and fails with ECANCELED when that returns false.
Result<DiskUsage> measure_disk_usage(const std::string& directory, const std::string& rootfs,
                                     const std::function<bool()>& keep_going);

}  // namespace cgmeter
