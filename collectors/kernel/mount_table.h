#pragma once

#include <set>
#include <span>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "collectors/kernel/mount_parse.h"
#include "config/settings.h"

namespace cgmeter {

/// This process's mounts, which are read again only after the kernel has signalled a change.
class MountTable {
 public:
  explicit MountTable(const Paths& paths);

  /// The filesystems whose space is worth reporting. Valid until the next call.
  Result<std::span<const Filesystem>> filesystems();
  /// Whether the device's filesystem depends on a file server or a userspace daemon, and so may
  /// hang.
  Result<bool> is_remote(DeviceNumber device);

 private:
  std::optional<Error> refresh();

  Paths paths_;
  bool procfs_is_copy_;  // --path.procfs is a plain directory, with a mountinfo of its own
  Fd mountinfo_;         // polls as POLLPRI after a change
  std::vector<Filesystem> filesystems_;
  std::set<DeviceNumber> remote_devices_;
};

}  // namespace cgmeter
