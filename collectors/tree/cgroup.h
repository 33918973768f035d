#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collectors/kernel/cgroup_mounts.h"
#include "collectors/runtime/container.h"
#include "collectors/runtime/workload_path.h"
#include "metrics/subject.h"

namespace cgmeter {

/// One cgroup path from its creation to its removal, across the hierarchies that have it. A reused
/// path is a new Cgroup. A Cgroup's address is stable, and serves as the key of a PerCgroup.
///
/// Only CgroupTree writes a Cgroup. All other code sees it as const.
struct Cgroup {
  /// The cgroup's directory in one hierarchy.
  struct Directory {
    uint64_t inode = 0;  ///< 0 if that hierarchy lacks the path. Also the kernel's cgroup ID.
    uint64_t latest_inode = 0;    ///< the last nonzero `inode`, kept after the directory's removal
    int watch = -1;               ///< the inotify watch; without one, new children go unnoticed
    bool watches_writes = false;  ///< `watch` also reports writes to the cgroup's files
  };

  std::string id;         ///< "/" or "/a/b"
  uint64_t instance = 0;  ///< a serial number, which differs when a path is reused
  CgroupRole role;
  WorkloadRole workload;
  std::optional<std::chrono::system_clock::time_point> created;  ///< to the second
  bool found_at_start = false;  ///< the cgroup is older than this process
  bool removed = false;         ///< a removed cgroup has neither parent nor children
  std::chrono::system_clock::time_point removal_time;
  /// The number of directories attached so far that may have been in an earlier reading, under
  /// another Cgroup. The kernel's counts in such a directory may already have been exported. This
  /// happens after a rename, which only v1 allows, and after --cgroup.max-tracked has excluded the
  /// cgroup for a while.
  uint32_t old_directories = 0;

  const Cgroup* parent = nullptr;
  std::map<std::string, std::unique_ptr<const Cgroup>, std::less<>> children;
  size_t depth = 0;
  std::array<Directory, kControllerCount> directories;  ///< indexed as Mounts::hierarchies()

  bool selected = false;  ///< passes the filters
  /// null for a plain cgroup, and until Naming has found the container in a runtime's state.
  std::shared_ptr<const Container> container;
  std::shared_ptr<const Identity> identity;  ///< the names and labels in readings

  bool is_root() const { return depth == 0; }
  /// For openat() on a hierarchy's root.
  const char* relative_path() const { return is_root() ? "." : id.c_str() + 1; }
};

/// Builds Cgroup::identity from the cgroup's other fields. `dropped_labels` are shell patterns. A
/// label whose name matches a pattern is left out of every field of the identity, so no consumer
/// can show the label.
std::shared_ptr<const Identity> make_identity(const Cgroup& cgroup,
                                              const std::vector<std::string>& dropped_labels = {});

/// Whether the cgroup is a pod's pause container, to which the runtime gives the pod's labels.
bool is_sandbox(const Cgroup& cgroup);
/// Whether this is the cgroup of a pod, or of a container in a pod.
bool belongs_to_pod(const Cgroup& cgroup);
/// The cgroup whose series include this cgroup's tasks, OOM kills and refused forks. For a plain
/// cgroup inside a selected container, virtual machine or job, the owner is that enclosing
/// workload. Any other cgroup is its own owner.
const Cgroup& owner_of(const Cgroup& cgroup);
/// The descendants whose owner_of() is `owner`.
std::vector<const Cgroup*> parts_of(const Cgroup& owner);
/// The child cgroup named "container", in which crun runs a container's processes, or null. This
/// "payload" cgroup has the container's exact limits. The container's own cgroup has rounded limits
/// or, with an older crun, no limits.
const Cgroup* payload_of(const Cgroup& container);
/// Whether the cgroup is its parent's payload_of(), or was until its removal.
bool is_payload(const Cgroup& cgroup);

/// Visits parents before their children.
template <typename Visit>
void for_each_cgroup(const Cgroup& top, Visit&& visit) {
  visit(top);
  for (const auto& [name, child] : top.children) for_each_cgroup(*child, visit);
}

}  // namespace cgmeter
