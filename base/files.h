#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace cgmeter {

inline constexpr size_t kDefaultFileLimit = size_t{16} << 20;  // bytes

/// Opens read-only and close-on-exec, without blocking on a FIFO. On failure errno says why.
Fd open_at(int directory, const char* path, int extra_flags = 0);

/// Opens a directory, and fails with ENOTDIR if a component of `path` is a symlink. If `path` is
/// below `trusted`, symlinks within the `trusted` prefix are followed.
Fd open_directory_without_symlinks(std::string_view path, const std::string& trusted);

/// Replaces `text` with the rest of the file. Returns 0 or an errno: EFBIG past `limit` bytes.
/// Reuses the capacity of `text`, so a caller that reuses the string avoids allocations.
[[nodiscard]] int read_all(int fd, std::string& text, size_t limit = kDefaultFileLimit);

/// open_at() and read_all().
[[nodiscard]] int read_at(int directory, const char* path, std::string& text,
                          size_t limit = kDefaultFileLimit);

Result<std::string> read_file(const std::string& path, size_t limit = kDefaultFileLimit);

/// The first line of a sysfs or procfs file, trimmed, or nullopt if it can't be read. Both
/// functions throw Failure if the process is out of descriptors or memory.
std::optional<std::string> read_line(const std::string& path);
std::optional<uint64_t> read_number(const std::string& path);

/// Calls `visit` with the directory's descriptor and each entry except "." and "..". Stops when
/// `visit` returns a nonzero errno. Returns 0, or the errno of `visit` or of reading the directory.
[[nodiscard]] int for_each_entry(int relative_to, const char* path,
                                 const std::function<int(int, const dirent&)>& visit);

enum class Entries { all, directories };

/// Sorted names, without "." and "..". A symlink is not a directory here.
Result<std::vector<std::string>> list_directory(const std::string& path,
                                                Entries which = Entries::all,
                                                int relative_to = AT_FDCWD);

bool path_exists(const std::string& path);

/// Whether `path` is inside `ancestor`, comparing whole components.
bool lies_below(std::string_view path, std::string_view ancestor);

/// join_path("/", "/proc") is "/proc"; join_path("/rootfs", "/proc") is "/rootfs/proc".
std::string join_path(std::string_view directory, std::string_view rest);

}  // namespace cgmeter
