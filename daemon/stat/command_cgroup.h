#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectors/kernel/cgroup_mounts.h"
#include "daemon/stat/janitor.h"

namespace cgmeter {

/// A temporary cgroup for the command, in the hierarchies that count events and CPU time. It is a
/// child of the caller's cgroup, so that the caller's limits still apply. If the caller's cgroup
/// can't be found, or differs between the hierarchies, it is a child of the root.
class CommandCgroup {
 public:
  /// Throws std::runtime_error.
  explicit CommandCgroup(const Mounts& mounts);

  const std::string& id() const { return id_; }
  /// Throws std::runtime_error.
  void add(pid_t pid) const;
  /// Includes the processes of descendant cgroups.
  std::set<pid_t> processes() const;

 private:
  std::string id_;
  std::vector<std::string> directories_;
  // Moves any remaining processes to the caller's cgroup, and removes the directories.
  std::optional<Janitor> janitor_;
};

/// Finds this process's cgroup in the text of /proc/self/cgroup. An empty `v1_controller` means v2.
std::string find_own_cgroup(std::string_view text, std::string_view v1_controller);

}  // namespace cgmeter
