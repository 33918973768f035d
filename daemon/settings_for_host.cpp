#include "daemon/settings_for_host.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "collectors/kernel/cgroup_mounts.h"

namespace cgmeter {
namespace {

/// Whether the mount shows only a subtree of the host's hierarchy, as in a private cgroup
/// namespace, or where a runtime mounts only a container's own cgroup.
bool is_subtree_of_host(const Hierarchy& hierarchy) {
  struct stat status {};
  return hierarchy.real && ::fstat(hierarchy.root.get(), &status) == 0 &&
         status.st_ino != kKernelRootInode;
}

bool has_this_process_at_top(const Hierarchy& hierarchy) {
  const auto processes = read_file(join_path(hierarchy.path, "cgroup.procs")).or_absent();
  return std::ranges::count(split_list(processes.value_or(""), '\n'), std::to_string(::getpid())) >
         0;
}

/// Warns if only a subtree of the host's cgroups is visible. If the top of the subtree is cgmeter's
/// own cgroup, also deselects the top, unless the user has set --cgroup.root.
///
/// PromQL queries assume that id="/" is the whole machine. A system container, or a Kubernetes node
/// in a container, counts as a machine, but cgmeter's own container does not. On v1, systemd leaves
/// a service in the top cgroup of each hierarchy that systemd doesn't use. So the top is cgmeter's
/// own cgroup only if cgmeter is in the top cgroup of every hierarchy.
void check_top_cgroup(Settings& settings) {
  const Result<Mounts> mounts = Mounts::find(settings.paths);
  if (!mounts || std::ranges::none_of(mounts->hierarchies(), is_subtree_of_host)) return;
  std::string message = settings.paths.cgroupfs + " has only a part of the host's cgroups";
  if (std::ranges::all_of(mounts->hierarchies(), has_this_process_at_top) &&
      !settings.given.contains("cgroup.root")) {
    settings.selection.root = false;
    message += ": its top is cgmeter's own cgroup, which is not served as id=\"/\"";
  }
  settings.warnings.push_back(
      {0, message,
       "mount the host's /sys at /rootfs/sys, or name its cgroups with --path.cgroupfs"});
}

}  // namespace

Settings load_daemon_settings(const Flags& flags) {
  Settings settings = load_settings(flags);
  if (!settings.given.contains("web.listen-address")) {
    settings.notes.push_back(fmt::format(
        "only this host can connect to {}. For a Prometheus elsewhere, set "
        "--web.listen-address=:8080, and restrict access with a firewall or --web.config.file",
        settings.web.listen_address));
  }
  check_top_cgroup(settings);
  return settings;
}

}  // namespace cgmeter
