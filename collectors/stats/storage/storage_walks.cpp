#include "collectors/stats/storage/storage_walks.h"

#include <sys/stat.h>

#include <array>

#include "base/files.h"

namespace cgmeter {
namespace {

/// The kinds of volume that the kubelet counts as ephemeral storage. A memory-backed volume of
/// these kinds doesn't count.
constexpr auto kEphemeralVolumeKinds = std::to_array<std::string_view>(
    {"kubernetes.io~empty-dir", "kubernetes.io~configmap", "kubernetes.io~git-repo"});

using EntryVisitor = std::function<int(const char* name, const struct stat& status)>;

/// Visits the entries that are on the directory's own filesystem. A missing directory has none.
/// Returns 0 or an errno.
int for_each_local_entry(const std::string& path, const std::string& rootfs,
                         const EntryVisitor& visit) {
  const Fd directory = open_directory_without_symlinks(path, rootfs);
  struct stat own {};
  if (!directory || ::fstat(directory.get(), &own) != 0) return errno == ENOENT ? 0 : errno;
  return for_each_entry(directory.get(), ".", [&](int fd, const dirent& entry) {
    const char* name = static_cast<const char*>(entry.d_name);
    struct stat status {};
    if (::fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0) {
      return errno == ENOENT ? 0 : errno;
    }
    return status.st_dev == own.st_dev ? visit(name, status) : 0;
  });
}

/// Adds to `bytes` the disk usage of the files directly in a directory, without subdirectories.
/// Returns 0 or an errno.
int add_plain_files(const std::string& path, const std::string& rootfs, uint64_t& bytes) {
  return for_each_local_entry(path, rootfs, [&](const char* /*name*/, const struct stat& status) {
    if (!S_ISDIR(status.st_mode)) bytes += static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE;
    return 0;
  });
}

}  // namespace

Result<StorageUsage> walk_layer(const std::vector<std::string>& directories,
                                const WalkContext& context) {
  const auto layer = measure_disk_usage(directories.front(), context);
  if (!layer) return layer.error();
  StorageUsage usage{*layer};
  for (size_t i = 1; i < directories.size(); ++i) {
    if (const auto logs = measure_disk_usage(directories[i], context))
      usage.log_bytes += logs->bytes;
  }
  return usage;
}

Result<StorageUsage> walk_pod(const std::vector<std::string>& directories,
                              const WalkContext& context) {
  const std::string& rootfs = context.rootfs;
  const std::string& pod = directories.front();
  StorageUsage usage;
  int error = add_plain_files(pod, rootfs, usage.files.bytes);
  for (const std::string_view kind : kEphemeralVolumeKinds) {
    if (error != 0) break;
    const std::string volumes = join_path(pod + "/volumes", kind);
    error = for_each_local_entry(volumes, rootfs, [&](const char* name, const struct stat& status) {
      if (!S_ISDIR(status.st_mode)) return 0;
      const auto volume = measure_disk_usage(join_path(volumes, name), context);
      if (volume) usage.files.bytes += volume->bytes;
      return volume ? 0 : volume.error().code;
    });
  }
  for (size_t i = 1; error == 0 && i < directories.size(); ++i) {
    error = add_plain_files(directories[i], rootfs, usage.log_bytes);
  }
  if (error != 0) return system_error(error, "can't measure " + pod);
  return usage;
}

}  // namespace cgmeter
