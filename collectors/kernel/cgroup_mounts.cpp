#include "collectors/kernel/cgroup_mounts.h"

#include <libcgroup.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/mount_parse.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {
namespace {

constexpr std::array<const char*, kControllerCount - 1> kV1Names{
    "cpu", "cpuacct", "cpuset", "memory", "blkio", "pids", "hugetlb", "perf_event"};

using MountPoints = std::map<std::string, std::string>;  // by controller name

bool is_v2_directory(const std::string& path) {
  return path_exists(path + "/cgroup.controllers");
}

/// Asks libcgroup for the v1 mount points. It finds a controller at any path, but only in this
/// process's own mount table.
MountPoints live_mount_points() {
  MountPoints points;
  if (::cgroup_init() != 0) return points;
  for (const char* name : kV1Names) {
    char* path = nullptr;
    if (::cgroup_get_subsys_mount_point(name, &path) != 0) continue;
    const std::unique_ptr<char, void (*)(void*)> owned(path, std::free);
    if (!is_v2_directory(path)) points[name] = path;
  }
  return points;
}

/// By convention each v1 hierarchy is mounted under the names of its controllers: "cpu,cpuacct".
MountPoints conventional_mount_points(const std::string& cgroupfs) {
  MountPoints points;
  const auto names = list_directory(cgroupfs).or_absent();
  if (!names) return points;
  for (const std::string& name : *names) {
    for (const std::string& controller : split_list(name)) {
      points.emplace(controller, join_path(cgroupfs, name));
    }
  }
  return points;
}

bool same_directory(int a, int b) {
  struct stat first {};
  struct stat second {};
  return ::fstat(a, &first) == 0 && ::fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// Whether --path.cgroupfs is fs/cgroup in a real sysfs mount, rather than another directory that
/// the user chose, or a copy of a host's files.
bool is_usual_cgroupfs(const Paths& paths) {
  struct statfs filesystem {};
  return paths.cgroupfs == join_path(paths.sysfs, "fs/cgroup") &&
         ::statfs(paths.sysfs.c_str(), &filesystem) == 0 && filesystem.f_type == SYSFS_MAGIC;
}

}  // namespace

std::optional<std::string> find_v2_mount() {
  const auto mountinfo = read_file("/proc/self/mountinfo", kMaxProcFileBytes).or_absent();
  for (const std::string& point : parse_mount_points(mountinfo.value_or(""), "cgroup2")) {
    struct stat status {};
    if (is_v2_directory(point) && ::stat(point.c_str(), &status) == 0 &&
        status.st_ino == kKernelRootInode)
      return point;
  }
  return std::nullopt;
}

Result<Mounts> Mounts::find(const Paths& paths) {
  MountPoints v1;
  std::string v2 = paths.cgroupfs;
  if (!is_v2_directory(v2)) {
    v2 = join_path(paths.cgroupfs, "unified");
    v1 = conventional_mount_points(paths.cgroupfs);
    if (paths.cgroupfs == "/sys/fs/cgroup") v1.merge(live_mount_points());
  }

  Mounts mounts;
  mounts.place_ = paths.cgroupfs;
  if (!is_v2_directory(v2) && is_usual_cgroupfs(paths)) {
    if (const auto elsewhere = find_v2_mount()) {
      v2 = *elsewhere;
      mounts.place_ = v1.empty() ? v2 : paths.cgroupfs + " and " + v2;
    }
  }
  for (size_t i = 0; i < kControllerCount; ++i) {
    const auto controller = static_cast<Controller>(i);
    const auto on_v1 = i < kV1Names.size() ? v1.find(kV1Names.at(i)) : v1.end();
    if (on_v1 != v1.end()) {
      mounts.add(controller, on_v1->second, false);
    } else if (is_v2_directory(v2)) {
      mounts.add(controller, v2, true);  // v2 has every controller that no v1 mount uses
    }
  }
  if (mounts.hierarchies_.empty()) {
    return Error{ENOENT, "no cgroup hierarchy under " + paths.cgroupfs,
                 "mount the host's there, or set --path.cgroupfs"};
  }
  return mounts;
}

void Mounts::add(Controller controller, const std::string& path, bool v2) {
  Fd root = open_at(AT_FDCWD, path.c_str(), O_DIRECTORY);
  if (!root && is_shortage(errno)) throw Failure(system_error(errno, path));
  if (!root) return;
  const auto known = std::find_if(hierarchies_.begin(), hierarchies_.end(), [&](const auto& other) {
    return same_directory(other.root.get(), root.get());
  });
  index_.at(static_cast<size_t>(controller)) = static_cast<size_t>(known - hierarchies_.begin());
  if (known != hierarchies_.end()) return;
  struct statfs filesystem {};
  if (::fstatfs(root.get(), &filesystem) != 0) throw Failure(system_error(errno, path));
  const bool real = filesystem.f_type == (v2 ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC);
  hierarchies_.push_back({path, std::move(root), v2, real});
}

std::string Mounts::layout() const {
  if (!is_v2(Controller::unified)) return "v1";
  return hierarchies_.size() == 1 ? "v2" : "hybrid";
}

std::optional<Error> why_children_lack_perf(const Mounts& mounts) {
  const Hierarchy* hierarchy = mounts.of(Controller::perf_event);
  if (hierarchy == nullptr || !hierarchy->v2) return std::nullopt;
  const std::string path = join_path(hierarchy->path, "cgroup.subtree_control");
  const auto enabled = read_file(path);
  if (!enabled || !trim(*enabled).empty()) return std::nullopt;
  return Error{
      ENOENT, "the kernel opens no events for cgroups below / until a controller is enabled there",
      "Enable any controller, as with `echo +pids >" + path + "`, or use --perf.backend=bpf"};
}

}  // namespace cgmeter
