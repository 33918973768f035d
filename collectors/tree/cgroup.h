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
/// path is a new Cgroup. Its address is stable, so it serves as a key until
/// CgroupObserver::forget().
///
/// Only CgroupTree writes it: everything else sees it as const.
struct Cgroup {
  /// Its directory in one hierarchy.
  struct Directory {
    uint64_t inode = 0;  ///< 0 if that hierarchy lacks the path. Also the kernel's cgroup ID.
    uint64_t latest_inode = 0;  ///< the same, but it stays when the directory is removed
    int watch = -1;             ///< the inotify watch; without one, new children go unnoticed
    bool hears_writes = false;  ///< that watch also reports writes to its files
  };

  std::string id;         ///< "/" or "/a/b"
  uint64_t instance = 0;  ///< a serial number, so it differs when a path is reused
  CgroupRole role;
  WorkloadRole workload;
  std::optional<std::chrono::system_clock::time_point> created;  ///< to the second
  bool found_at_start = false;                                   ///< it is older than this process
  bool removed = false;  ///< if so, it has neither parent nor children
  std::chrono::system_clock::time_point removal_time;
  /// How often it has got a directory whose counts an earlier reading may have had: one that was
  /// renamed, which only v1 allows, or that --cgroup.max-tracked had left out for a while.
  uint32_t old_directories = 0;

  const Cgroup* parent = nullptr;
  std::map<std::string, std::unique_ptr<const Cgroup>, std::less<>> children;
  size_t depth = 0;
  std::array<Directory, kControllerCount> directories;  ///< indexed as Mounts::hierarchies()

  bool selected = false;                       ///< it passes the filters
  std::shared_ptr<const Container> container;  ///< null for a plain cgroup, and until it is named
  std::shared_ptr<const Identity> identity;    ///< its names and labels in readings

  bool is_root() const { return depth == 0; }
  /// For openat() on a hierarchy's root.
  const char* relative_path() const { return is_root() ? "." : id.c_str() + 1; }
};

/// Builds Cgroup::identity from the cgroup's other fields. `dropped_labels` are shell patterns:
/// the identity has those labels in none of its fields, so no consumer can show them.
std::shared_ptr<const Identity> make_identity(const Cgroup& cgroup,
                                              const std::vector<std::string>& dropped_labels = {});

/// Whether it is a pod's cgroup or one of its containers'.
bool belongs_to_pod(const Cgroup& cgroup);
/// Whose series count the cgroup's tasks, kills and refused forks: the container, virtual machine
/// or job that it is a plain descendant of, if that is selected. Otherwise its own.
const Cgroup& owner_of(const Cgroup& cgroup);
/// The descendants that `owner` is the owner_of().
std::vector<const Cgroup*> parts_of(const Cgroup& owner);
/// The child in which crun runs a container's processes, or null. It has the container's limits,
/// which the container's own cgroup has rounded or, with an older crun, not at all.
const Cgroup* payload_of(const Cgroup& container);
/// Whether it is its parent's payload_of(), or was that until its removal.
bool is_payload(const Cgroup& cgroup);

/// Is notified about every cgroup, selected or not, on the event loop's thread.
class CgroupObserver {
 public:
  CgroupObserver() = default;
  CgroupObserver(const CgroupObserver&) = delete;
  CgroupObserver& operator=(const CgroupObserver&) = delete;
  virtual ~CgroupObserver() = default;

  /// Parents come before their children.
  virtual void added(const Cgroup& /*cgroup*/) {}
  /// `file` was written, or the kernel signalled a change in it (see CgroupTree::subscribe). An
  /// empty `file` means that anything may have changed, such as its hierarchies or its selection.
  virtual void changed(const Cgroup& /*cgroup*/, std::string_view /*file*/) {}
  /// Its `container` and `identity` have been replaced. This may come before added().
  virtual void named(const Cgroup& /*cgroup*/) {}
  /// Its files can no longer be read; `parent` is still set. Children come before their parents.
  virtual void removed(const Cgroup& /*cgroup*/) {}
  /// The memory that it keeps for a removed cgroup until forget(), beyond a few fields.
  virtual size_t lingering_bytes(const Cgroup& /*cgroup*/) const { return 0; }
  /// Follows removed(), when the cgroup has lingered and is about to be destroyed.
  virtual void forget(const Cgroup& /*cgroup*/) {}
};

/// Visits parents before their children.
template <typename Visit>
void for_each_cgroup(const Cgroup& top, Visit&& visit) {
  visit(top);
  for (const auto& [name, child] : top.children) for_each_cgroup(*child, visit);
}

}  // namespace cgmeter
