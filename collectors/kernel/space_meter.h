#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/faults.h"
#include "collectors/kernel/mount_parse.h"

namespace cgmeter {

struct Space {
  uint64_t bytes = 0;
  uint64_t used_bytes = 0;
  uint64_t inodes = 0;  ///< 0 where the filesystem has no fixed number, as on btrfs
  uint64_t free_inodes = 0;
};

/// Asks filesystems for their space on other threads, so that one that hangs holds up neither the
/// caller nor the rest. A thread lives only while there is work, and is never joined.
class SpaceMeter {
 public:
  explicit SpaceMeter(Faults& faults);

  /// An entry for each filesystem. Waits a tenth of a second at most, and only for those that were
  /// prompt the last time. A slow one gives its previous answer, and a hung one nothing.
  std::vector<std::optional<Space>> measure(std::span<const Filesystem> filesystems);

 private:
  struct Shared;

  Faults& faults_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace cgmeter
