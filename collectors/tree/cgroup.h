#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "collectors/kernel/cgroup_mounts.h"
#include "collectors/runtime/container.h"
#include "metrics/reading.h"

namespace cgmeter {

/// One life of one cgroup path, across the hierarchies that have it. When the path is reused, that
/// is another Cgroup. Its address is stable, so it serves as a key until Collector::forget().
struct Cgroup {
  /// Its directory in one hierarchy.
  struct Directory {
    uint64_t inode = 0;  ///< 0 if that hierarchy lacks the path. Also the kernel's cgroup ID.
    int watch = -1;      ///< the inotify watch; without one, changes go unnoticed
  };

  std::string id;  ///< "/" or "/a/b"
  CgroupRole role;
  bool found_at_start = false;  ///< it is older than this process
  bool gone = false;

  // Kept by CgroupTree. One that has gone has neither parent nor children.
  Cgroup* parent = nullptr;
  std::map<std::string, std::unique_ptr<Cgroup>, std::less<>> children;
  size_t depth = 0;
  size_t weight = 1;                                    ///< against --cgroup.max-tracked
  std::array<Directory, kControllerCount> directories;  ///< as Mounts::hierarchies()

  // Kept by Monitor and Naming.
  bool selected = false;                       ///< the filters let it through
  std::shared_ptr<const Container> container;  ///< null for a plain cgroup, and until it is named
  std::shared_ptr<const Subject> names;
  SubjectIndex subject = 0;  ///< in the Reading that is being filled

  bool is_root() const { return depth == 0; }
  /// For openat() on a hierarchy's root.
  const char* relative_path() const { return is_root() ? "." : id.c_str() + 1; }
};

/// Hears about every cgroup, selected or not, on the event loop's thread.
class CgroupObserver {
 public:
  CgroupObserver() = default;
  CgroupObserver(const CgroupObserver&) = delete;
  CgroupObserver& operator=(const CgroupObserver&) = delete;
  virtual ~CgroupObserver() = default;

  /// Parents come before their children.
  virtual void added(Cgroup& /*cgroup*/) {}
  /// `file` was written, or the kernel announced a change in it (see CgroupTree::subscribe). With
  /// an empty `file`, anything may have changed: the hierarchies that have it, or its selection.
  virtual void changed(Cgroup& /*cgroup*/, std::string_view /*file*/) {}
  /// Its files can no longer be read; `parent` is still set. Children come before their parents.
  virtual void removed(Cgroup& /*cgroup*/) {}
};

/// Visits parents before their children.
template <typename Visit>
void for_each_cgroup(Cgroup& top, Visit&& visit) {
  visit(top);
  for (auto& [name, child] : top.children) for_each_cgroup(*child, visit);
}

}  // namespace cgmeter
