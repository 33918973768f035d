#include "collectors/kernel/mount_table.h"

#include <poll.h>

#include "base/files.h"
#include "collectors/kernel/proc_files.h"

namespace cgmeter {

MountTable::MountTable(const Paths& paths)
    : paths_(paths), procfs_is_copy_(!is_procfs(paths.procfs)) {}

Result<std::span<const Filesystem>> MountTable::filesystems() {
  if (procfs_is_copy_) {
    const auto text = read_file(join_path(paths_.procfs, "self/mountinfo"));
    if (!text && text.error().code != ENOENT) return text.error();
    filesystems_ = parse_filesystems(text ? *text : "");
    for (Filesystem& filesystem : filesystems_) {
      filesystem.mount_point = join_path(paths_.rootfs, filesystem.mount_point);
    }
  } else if (const auto error = refresh()) {
    return *error;
  }
  return std::span<const Filesystem>(filesystems_);
}

Result<bool> MountTable::is_remote(DeviceNumber device) {
  if (const auto error = refresh()) return *error;
  return remote_devices_.contains(device);
}

std::optional<Error> MountTable::refresh() {
  pollfd change{mountinfo_.get(), POLLPRI, 0};
  if (mountinfo_ && ::poll(&change, 1, 0) == 0) return std::nullopt;
  // "self" is missing from the procfs of a PID namespace that we are not in.
  const bool has_self = !procfs_is_copy_ && path_exists(paths_.procfs + "/self/mountinfo");
  const std::string path = (has_self ? paths_.procfs : "/proc") + "/self/mountinfo";
  mountinfo_ = open_at(AT_FDCWD, path.c_str());
  std::string text;
  if (const int error = mountinfo_ ? read_all(mountinfo_.get(), text, kMaxProcFileBytes) : errno) {
    mountinfo_.reset();
    return system_error(error, "can't read " + path);
  }
  filesystems_ = parse_filesystems(text);
  remote_devices_ = parse_remote_devices(text);
  return std::nullopt;
}

}  // namespace cgmeter
