#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "collectors/kernel/mount_table.h"

namespace cgmeter {

/// An absolute path as the host knows it.
struct HostPath {
  std::string text;
  uid_t user = 0;  ///< not 0: an ordinary user controls the path, and must own the file

  HostPath operator/(std::string_view rest) const { return {text + '/' + std::string(rest), user}; }
};

/// Differs after a file has been written or replaced.
struct FileVersion {
  uint64_t inode = 0;
  uint64_t size = 0;
  std::chrono::system_clock::time_point modified;

  bool operator==(const FileVersion&) const = default;
};

/// An open regular file.
struct HostFile {
  Fd fd;
  FileVersion version;
  std::string local_path;      ///< in this process's view, without symlinks below the root
  mutable int read_error = 0;  ///< the latest errno of read()

  /// Fewer bytes at the end of the file or on an error.
  std::string read(uint64_t offset, size_t length) const;
};

/// Reads files that others control, below the host's root and then below our own.
///
/// Symlinks to directories are resolved as the host would resolve them, so they never lead out of
/// that root. Only regular files are opened. A user's paths never enter a mount that could hang.
class HostFiles {
 public:
  static constexpr size_t kMaxTextBytes = size_t{4} << 20;

  HostFiles(const std::string& rootfs, MountTable& mounts);

  /// A state file, which is never a symlink.
  std::optional<HostFile> open(const HostPath& path);
  std::optional<std::string> read(const HostPath& path);
  std::optional<std::string> read(const HostFile& file, size_t limit = kMaxTextBytes);
  /// A configuration file, which may be one. Empty if it can't be read.
  std::string read_config(const HostPath& path);

  /// The directory's path in this process's view, without symlinks below the root.
  std::optional<std::string> directory(const HostPath& path);
  std::vector<std::string> subdirectories(const HostPath& path);

  /// Whether a file that open() gave for `path` is certainly as it was. One system call.
  static bool unchanged(const HostPath& path, const std::string& local_path,
                        const FileVersion& version);

  /// Notes that a file was read and made no sense.
  void note_malformed(const HostPath& path);
  /// The same, unless it was a read that failed.
  void note_unreadable(const HostFile& file, const HostPath& path);
  /// Whether the same call may well work later.
  static bool may_pass(const Error& trouble);
  /// A failure since the last call, other than that something doesn't exist: the first that may
  /// pass, or else the first.
  std::optional<Error> take_trouble() { return std::exchange(trouble_, std::nullopt); }

 private:
  enum class Target { state_file, config_file, directory };
  struct Resolved;

  std::optional<HostFile> open(const HostPath& path, Target target);
  std::optional<Resolved> resolve(const HostPath& path, Target target);
  Result<Resolved> resolve_below(const std::string& root, const HostPath& path, Target target);
  void note(Error error);

  std::vector<std::string> roots_;
  MountTable& mounts_;
  std::optional<Error> trouble_;
};

}  // namespace cgmeter
