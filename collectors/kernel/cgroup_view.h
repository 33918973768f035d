#pragma once

#include <string>
#include <string_view>

namespace cgmeter {

/// Turns the paths in /proc/PID/cgroup into ids, for one hierarchy.
///
/// The kernel writes those paths relative to the reader's cgroup namespace, so in a container they
/// begin "/../..". Ids are relative to the mount. Our own cgroup's path and id give the mapping.
class CgroupView {
 public:
  /// The identity mapping.
  CgroupView() = default;
  CgroupView(std::string_view own_path, std::string_view own_id);

  /// Sets `id`, or returns false for a cgroup outside the mount.
  bool translate(std::string_view path, std::string& id) const;

 private:
  // The highest cgroup whose path and id are both known; empty for the root.
  std::string path_prefix_;
  std::string id_prefix_;
};

}  // namespace cgmeter
