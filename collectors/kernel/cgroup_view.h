#pragma once

#include <string>
#include <string_view>

namespace cgmeter {

/// Turns the paths in /proc/PID/cgroup into ids, for one hierarchy.
///
/// The kernel writes those paths relative to the reader's cgroup namespace, so in a container they
/// begin with "/../..". Ids are relative to the mount. The mapping is derived from this process's
/// own cgroup, for which both the path and the id are known.
class CgroupView {
 public:
  /// The identity mapping.
  CgroupView() = default;
  CgroupView(std::string_view own_path, std::string_view own_id);

  /// Sets `id`, or returns false for a cgroup outside the mount.
  bool translate(std::string_view path, std::string& id) const;

 private:
  // The path and the id of the highest cgroup for which both are known. Empty stands for "/".
  std::string path_prefix_;
  std::string id_prefix_;
};

}  // namespace cgmeter
