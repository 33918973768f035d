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

/// What `du -x` counts: it stays on its filesystem and counts hard links once. It follows no
/// symlink but those in `rootfs`, not even on the way to `directory`. Holds two descriptors, at any
/// depth. Calls `carry_on` for each entry, and ends with ECANCELED when that returns false.
Result<DiskUsage> measure_disk_usage(const std::string& directory, const std::string& rootfs,
                                     const std::function<bool()>& carry_on);

}  // namespace cgmeter
