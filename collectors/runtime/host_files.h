#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "collectors/kernel/mount_table.h"

namespace cgmeter {

/// An absolute path in the host's mount namespace.
struct HostPath {
  std::string text;
  uid_t user = 0;  ///< if not 0, the unprivileged user who controls the path and must own the file

  HostPath operator/(std::string_view rest) const { return {text + '/' + std::string(rest), user}; }
};

/// Differs after a file has been written or replaced.
struct FileVersion {
  uint64_t inode = 0;
  uint64_t size = 0;
  std::chrono::system_clock::time_point modified;

  bool operator==(const FileVersion&) const = default;
};

inline constexpr size_t kMaxStateFileBytes = size_t{4} << 20;

/// An open regular file.
struct HostFile {
  Fd fd;
  FileVersion version;
  std::string local_path;      ///< in our mount namespace, with no symlinks below the root
  mutable int read_error = 0;  ///< the latest errno of read()

  /// Returns fewer than `length` bytes at the end of the file or on an error.
  std::string read(uint64_t offset, size_t length) const;
  /// The whole file; fails with EFBIG past `limit` bytes.
  Read<std::string> read_all(size_t limit = kMaxStateFileBytes) const;
};

/// A file that is read again only after it has changed.
struct TrackedFile {
  HostPath path;
  std::string local_path;                   ///< HostFile::local_path, as of the latest opening
  std::optional<FileVersion> read_version;  ///< unset while the file has to be read

  /// Records that this version has been read and applied.
  void mark_read(const FileVersion& version);
};

/// Reads untrusted files. Looks for each file below the host's root (`rootfs`), and then below this
/// process's own root.
///
/// Symlinks to directories are resolved as the host would resolve them, so they never lead out of
/// the root being searched. Only regular files are opened. A path that an unprivileged user
/// controls may not enter a mount that could hang, such as NFS or FUSE.
class HostFiles {
 public:
  HostFiles(const std::string& rootfs, MountTable& mounts);

  /// A state file is never a symlink; a configuration file may be one.
  enum class Target { state_file, config_file, directory };
  Read<HostFile> open(const HostPath& path, Target target = Target::state_file);
  /// The directory's path in our mount namespace, with no symlinks below the root.
  Read<std::string> directory(const HostPath& path);

  /// Opens the file, or returns nullopt if the file still has the version that was marked as read.
  /// That costs one lstat(), except on a path that an unprivileged user controls.
  std::optional<Read<HostFile>> open_if_changed(TrackedFile& file);

 private:
  struct Resolved;

  Read<Resolved> resolve(const HostPath& path, Target target);
  Result<Resolved> resolve_below(const std::string& root, const HostPath& path, Target target);

  std::vector<std::string> roots_;
  MountTable& mounts_;
};

/// Whether the same call may succeed later.
inline bool is_transient(const Error& error) {
  return is_shortage(error.code) || error.code == EIO;
}

}  // namespace cgmeter
