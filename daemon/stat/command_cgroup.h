#pragma once

#include <sys/types.h>

#include <list>
#include <set>
#include <string>

#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter {

/// A temporary cgroup for the command, in the hierarchies that count events and CPU time. It is a
/// child of the caller's cgroup, so that the caller's limits still apply, or else of the root.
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
  /// The cgroup's directory in one hierarchy. On removal, remaining processes move to
  /// `caller_path`.
  class Directory {
   public:
    Directory(std::string path, std::string caller_path)
        : path_(std::move(path)), caller_path_(std::move(caller_path)) {}
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;
    ~Directory();

    const std::string& path() const { return path_; }

   private:
    std::string path_;
    std::string caller_path_;
  };

  std::string id_;
  std::list<Directory> directories_;
};

/// Finds this process's cgroup in the text of /proc/self/cgroup. An empty `v1_controller` means v2.
std::string find_own_cgroup(std::string_view text, std::string_view v1_controller);

}  // namespace cgmeter
