#pragma once

#include <string>
#include <vector>

#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter::test {

/// Real cgroups under a parent of the test's own, which goes with all in it at the end.
/// Names are relative to that parent.
class RealCgroups {
 public:
  /// `limits` are further controllers to have, where the host has them: cpu, memory, pids, and
  /// on v2 blkio.
  RealCgroups(std::initializer_list<Controller> limits = {});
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

  /// `period` is in µs, and `cpus` is the share of it that may be used.
  void set_cpu_quota(const std::string& name, double cpus, int period = 100'000) const;
  /// From 1 to 10,000, as on v2, where 100 is the default.
  void set_cpu_weight(const std::string& name, int weight) const;

  /// The cgroup's directory for a controller.
  std::string path(const std::string& name, Controller controller) const;
  const Mounts& mounts() const { return mounts_; }

 private:
  Mounts mounts_;
  std::string parent_;
  std::vector<std::string> roots_;           // of the hierarchies in use
  std::vector<const char*> v1_controllers_;  // made through libcgroup
  std::string v2_limits_;                    // for cgroup.subtree_control
};

}  // namespace cgmeter::test
