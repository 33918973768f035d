#include "collectors/runtime/host_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {
namespace {

constexpr int kMaxSymlinks = 16;
constexpr size_t kMaxPathDepth = 48;  // each level holds a descriptor during the walk

FileVersion version_of(const struct stat& status) {
  // Clamped, because a file's owner can set a time that overflows in nanoseconds.
  const std::chrono::seconds seconds(std::clamp<int64_t>(status.st_mtim.tv_sec, 0, UINT32_MAX));
  return {status.st_ino, static_cast<uint64_t>(status.st_size),
          std::chrono::system_clock::time_point(seconds) +
              std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

template <typename T>
Read<T> absent_or_failed(const Error& error) {
  return error.code == ENOENT || error.code == ENOTDIR ? Read<T>() : Read<T>(error);
}

/// One component of a path, held by an O_PATH descriptor and so not opened for reading.
struct PathStep {
  Fd fd;
  std::string name;
  mode_t mode = 0;
  uid_t owner = 0;
  DeviceNumber device;
};

/// Opens `name` with O_PATH. Doesn't trigger an automount, and doesn't contact a file server for
/// the attributes of a mount's root.
std::optional<PathStep> pin_step(int directory, std::string name, int flags) {
  Fd fd(::openat(directory, name.c_str(), O_PATH | O_CLOEXEC | flags));
  struct statx status {};
  if (!fd || ::statx(fd.get(), "", AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC,
                     STATX_TYPE | STATX_UID, &status) != 0) {
    return std::nullopt;
  }
  return PathStep{std::move(fd),
                  std::move(name),
                  status.stx_mode,
                  status.stx_uid,
                  {status.stx_dev_major, status.stx_dev_minor}};
}

std::string link_target(const PathStep& link) {
  std::string target(PATH_MAX, '\0');
  const ssize_t length = ::readlinkat(link.fd.get(), "", target.data(), target.size());
  target.resize(static_cast<size_t>(std::max<ssize_t>(length, 0)));
  return target;
}

}  // namespace

/// A path's components, from the root down.
struct HostFiles::Resolved {
  std::vector<PathStep> steps;

  std::string local_path() const {
    std::string path = steps.front().name;
    for (size_t i = 1; i < steps.size(); ++i) path = join_path(path, '/' + steps[i].name);
    return path;
  }
};

std::string HostFile::read(uint64_t offset, size_t length) const {
  if (offset > static_cast<uint64_t>(INT64_MAX)) return {};
  std::string bytes(length, '\0');
  size_t size = 0;
  while (size < length) {
    const ssize_t got = retry_interrupted([&] {
      return ::pread(fd.get(), &bytes[size], length - size, static_cast<off_t>(offset + size));
    });
    if (got < 0) read_error = errno;
    if (got <= 0) break;
    size += static_cast<size_t>(got);
  }
  bytes.resize(size);
  return bytes;
}

Read<std::string> HostFile::read_all(size_t limit) const {
  if (version.size > limit) return system_error(EFBIG, local_path);
  std::string text = read(0, version.size);
  if (read_error != 0) return system_error(read_error, local_path);
  return text;
}

HostFiles::HostFiles(const std::string& rootfs, MountTable& mounts)
    : roots_{rootfs}, mounts_(mounts) {
  if (rootfs != "/") roots_.emplace_back("/");
}

// Walks the path one component at a time, because openat2(RESOLVE_IN_ROOT) needs Linux 5.6 and
// can't refuse remote mounts while allowing local ones.
Result<HostFiles::Resolved> HostFiles::resolve_below(const std::string& root, const HostPath& path,
                                                     Target target) {
  const auto failure = [&](int code) { return system_error(code, join_path(root, path.text)); };
  Resolved resolved;
  std::vector<PathStep>& steps = resolved.steps;
  auto top = pin_step(AT_FDCWD, root, O_DIRECTORY);
  if (!top) return failure(errno);
  steps.push_back(std::move(*top));

  int symlinks = 0;
  for (std::string rest = path.text; !rest.empty();) {
    std::string name(split_once(rest, '/').first);
    rest.erase(0, name.size() + 1);
    if (name == ".." && steps.size() > 1) steps.pop_back();
    if (name.empty() || name == "." || name == "..") continue;

    auto step = pin_step(steps.back().fd.get(), std::move(name), O_NOFOLLOW);
    if (!step) return failure(errno);
    if (S_ISLNK(step->mode)) {
      const bool refused = rest.empty() && target == Target::state_file;
      if (refused || ++symlinks > kMaxSymlinks) return failure(ELOOP);
      rest.insert(0, link_target(*step) + '/');
      if (rest.starts_with('/')) steps.resize(1);
      continue;
    }
    const bool enters_mount = step->device != steps.back().device;
    if (path.user != 0 && enters_mount) {
      const Result<bool> remote = mounts_.is_remote(step->device);
      if (!remote) return remote.error();
      if (*remote) return failure(EREMOTE);
    }
    if (steps.size() == kMaxPathDepth) return failure(ENAMETOOLONG);
    steps.push_back(std::move(*step));
  }
  return resolved;
}

Read<HostFiles::Resolved> HostFiles::resolve(const HostPath& path, Target target) {
  // Reject NUL bytes: the kernel would truncate the name there, and so could see a ".." that
  // resolve_below() does not.
  if (!path.text.starts_with('/') || path.text.size() >= PATH_MAX ||
      path.text.find('\0') != std::string::npos) {
    return std::nullopt;
  }
  Read<Resolved> outcome;
  for (const std::string& root : roots_) {
    auto resolved = resolve_below(root, path, target);
    if (resolved) return std::move(*resolved);
    // Don't try the next root after a transient error: the file may exist in this root.
    if (is_transient(resolved.error())) return resolved.error();
    if (!outcome.failure()) outcome = absent_or_failed<Resolved>(resolved.error());
  }
  return outcome;
}

Read<HostFile> HostFiles::open(const HostPath& path, Target target) {
  const auto resolved = resolve(path, target);
  if (!resolved) return resolved.propagate<HostFile>();
  HostFile file{{}, {}, resolved->local_path()};
  const auto check_file = [&](mode_t mode, uid_t owner) -> std::optional<Error> {
    if (!S_ISREG(mode)) return Error{EINVAL, file.local_path + ": not a regular file"};
    if (path.user == 0 || owner == path.user) return std::nullopt;
    return Error{EPERM, file.local_path + ": not owned by user " + std::to_string(path.user)};
  };

  // Check before open(), because opening a device has side effects. Check again afterwards, in case
  // the file was replaced in between.
  const PathStep& last = resolved->steps.back();
  if (const auto error = check_file(last.mode, last.owner)) return *error;
  const PathStep& parent = resolved->steps[resolved->steps.size() - 2];
  file.fd = open_at(parent.fd.get(), last.name.c_str(), O_NOFOLLOW);
  struct stat status {};
  if (!file.fd || ::fstat(file.fd.get(), &status) != 0) {
    return absent_or_failed<HostFile>(system_error(errno, file.local_path));
  }
  if (const auto error = check_file(status.st_mode, status.st_uid)) return *error;
  file.version = version_of(status);
  return file;
}

Read<std::string> HostFiles::directory(const HostPath& path) {
  const auto resolved = resolve(path, Target::directory);
  if (!resolved) return resolved.propagate<std::string>();
  const PathStep& last = resolved->steps.back();
  // A user's layers may belong to any of their subordinate IDs, but never to root.
  if (!S_ISDIR(last.mode) || (path.user != 0 && last.owner == 0)) return std::nullopt;
  return resolved->local_path();
}

std::optional<Read<HostFile>> HostFiles::open_if_changed(TrackedFile& file) {
  struct stat status {};
  if (file.read_version && file.path.user == 0 && ::lstat(file.local_path.c_str(), &status) == 0 &&
      version_of(status) == file.read_version)
    return std::nullopt;
  Read<HostFile> opened = open(file.path);
  if (opened) file.local_path = opened->local_path;
  if (opened && opened->version == file.read_version) return std::nullopt;
  file.read_version.reset();
  return std::make_optional(std::move(opened));
}

// A file's timestamp has the resolution of a tick, and a database's size seldom changes. So a young
// version may be followed by a write that leaves the version the same.
void TrackedFile::mark_read(const FileVersion& version) {
  constexpr std::chrono::seconds kSettlingTime{1};
  if (std::chrono::abs(std::chrono::system_clock::now() - version.modified) > kSettlingTime)
    read_version = version;
}

}  // namespace cgmeter
