#pragma once

#include <string>
#include <string_view>

namespace cgmeter {

/// Turns the paths in /proc/PID/cgroup into ids, for one hierarchy.
///
/// The kernel writes them relative to the reader's cgroup namespace, so from a container they
/// begin "/../..". Ids are relative to the mount. One cgroup that is known both ways joins the two.
class CgroupView {
 public:
  /// For where paths are ids already.
  CgroupView() = default;
  CgroupView(std::string_view own_path, std::string_view own_id);

  /// Sets `id`, or returns false for a cgroup outside the mount.
  bool translate(std::string_view path, std::string& id) const;

 private:
  // The same cgroup, as high up as it is known; empty for the top.
  std::string path_prefix_;
  std::string id_prefix_;
};

}  // namespace cgmeter
