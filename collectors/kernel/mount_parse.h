#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/kernel/io_parse.h"

namespace cgmeter {

/// A filesystem whose space is worth reporting.
struct Filesystem {
  DeviceNumber number;
  std::string device;  ///< its label: the mount's source, or the mount point of a tmpfs
  std::string mount_point;
};

/// The filesystems in a mountinfo file, with distinct numbers and devices. Leaves out
/// per-container mounts, and FUSE, where a call can hang so that even SIGKILL can't end it.
std::vector<Filesystem> parse_filesystems(std::string_view mountinfo);

/// The devices in a mountinfo file whose filesystems depend on a server or a user's process.
std::set<DeviceNumber> parse_remote_devices(std::string_view mountinfo);

/// The writable layer of the overlay that is a process's root, as its mounter named it. Empty if
/// there is none.
std::string parse_root_upper_directory(std::string_view mountinfo);

/// Where a mountinfo file has filesystems of that type.
std::vector<std::string> parse_mount_points(std::string_view mountinfo, std::string_view type);

}  // namespace cgmeter
