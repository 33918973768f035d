#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/background.h"
#include "collectors/kernel/mount_parse.h"

namespace cgmeter {

struct Space {
  uint64_t bytes = 0;
  uint64_t used_bytes = 0;
  uint64_t inodes = 0;  ///< 0 where the filesystem has no fixed number, as on btrfs
  uint64_t free_inodes = 0;
  uint64_t available_bytes = 0;  ///< without the blocks that are reserved for root
};

/// Calls statfs() on worker threads, so that a hung filesystem blocks neither the caller nor the
/// other filesystems.
class SpaceMeter {
 public:
  explicit SpaceMeter(Faults& faults) : faults_(faults), workers_(faults) {}

  /// Returns an entry for each filesystem, in the same order. Waits 100 ms at most, and only for
  /// the filesystems that answered quickly last time. A slow filesystem's entry is its previous
  /// result, and a hung filesystem's entry is nullopt.
  std::vector<std::optional<Space>> measure(std::span<const Filesystem> filesystems);

 private:
  using Query = BackgroundValue<Space>;

  void receive(Query& query);
  std::optional<Space> answer_of(const std::string& path, Query& query);

  Faults& faults_;
  Workers workers_;
  std::map<std::pair<DeviceNumber, std::string>, Query> queries_;  // by device and mount point
};

}  // namespace cgmeter
