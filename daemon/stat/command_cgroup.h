#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter {

/// A cgroup that exists for as long as this object does, in the hierarchies that count events and
/// time. It lies below the caller's, whose limits thus still hold, or else below the root.
class CommandCgroup {
 public:
  /// Throws std::runtime_error.
  explicit CommandCgroup(const Mounts& mounts);

  const std::string& id() const { return id_; }
  /// Throws std::runtime_error.
  void add(pid_t pid) const;
  /// With those in the cgroups below it.
  std::set<pid_t> processes() const;

 private:
  /// Its directory in one hierarchy. Processes that outlive it go to `home`, the caller's cgroup.
  class Directory {
   public:
    Directory(std::string path, std::string home)
        : path_(std::move(path)), home_(std::move(home)) {}
    Directory(Directory&& other) noexcept
        : path_(std::exchange(other.path_, {})), home_(std::move(other.home_)) {}
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;
    Directory& operator=(Directory&&) = delete;
    ~Directory();

    const std::string& path() const { return path_; }

   private:
    std::string path_;
    std::string home_;
  };

  std::string id_;
  std::vector<Directory> directories_;
};

/// This process's cgroup in the text of /proc/self/cgroup: on v2 if `v1_controller` is empty.
std::string find_own_cgroup(std::string_view text, std::string_view v1_controller);

}  // namespace cgmeter
