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
  std::string device;  ///< the `device` label: the mount's source, or a tmpfs's mount point
  std::string mount_point;
};

/// The filesystems in a mountinfo file. No two have the same `number` or `device`. Leaves out
/// per-container mounts, and FUSE, where a system call can hang so that even SIGKILL can't end it.
std::vector<Filesystem> parse_filesystems(std::string_view mountinfo);

/// The devices in a mountinfo file whose filesystems depend on a file server or a userspace daemon.
std::set<DeviceNumber> parse_remote_devices(std::string_view mountinfo);

/// The upperdir of the overlay that is mounted at "/", as the path that was passed to mount(2).
/// Empty if there is none.
std::string parse_root_upper_directory(std::string_view mountinfo);

/// The mount points in a mountinfo file that have the filesystem type `type`.
std::vector<std::string> parse_mount_points(std::string_view mountinfo, std::string_view type);

}  // namespace cgmeter
