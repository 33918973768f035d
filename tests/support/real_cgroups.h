#pragma once

#include <string>
#include <vector>

#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter::test {

/// Real cgroups under a parent of the test's own, which goes with all in it at the end.
/// Names are relative to that parent.
class RealCgroups {
 public:
  RealCgroups();
  RealCgroups(const RealCgroups&) = delete;
  RealCgroups& operator=(const RealCgroups&) = delete;
  ~RealCgroups();

  std::string id(const std::string& name = "") const;
  /// The flag that selects the parent and all below it.
  std::string only() const { return "--cgroup.include=" + parent_ + "(/.*)?"; }

  /// As `mkdir -p`. Returns its id.
  std::string make(const std::string& name) const;
  /// With all below it.
  void remove(const std::string& name) const;
  void move(pid_t pid, const std::string& name) const;

  /// The cgroup's directory for a controller.
  std::string path(const std::string& name, Controller controller) const;
  const Mounts& mounts() const { return mounts_; }

 private:
  Mounts mounts_;
  std::string parent_;
  std::vector<std::string> roots_;           // of the hierarchies in use
  std::vector<const char*> v1_controllers_;  // made through libcgroup
};

}  // namespace cgmeter::test
