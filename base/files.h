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

/// Opens a directory, with ENOTDIR if a part of its path is a symlink. Only where the path lies
/// below `trusted` are those in that part followed.
Fd open_directory_without_symlinks(std::string_view path, const std::string& trusted);

/// Replaces `text` with the rest of the file. Returns 0 or an errno: EFBIG past `limit` bytes.
/// Reuses the capacity of `text`, so a caller that keeps it allocates nothing.
[[nodiscard]] int read_all(int fd, std::string& text, size_t limit = kDefaultFileLimit);

/// open_at() and read_all().
[[nodiscard]] int read_at(int directory, const char* path, std::string& text,
                          size_t limit = kDefaultFileLimit);

Result<std::string> read_file(const std::string& path, size_t limit = kDefaultFileLimit);

/// The first line of a sysfs or procfs file, trimmed. Nothing if it can't be read; but like
/// Result::or_absent(), both throw Failure for a shortage.
std::optional<std::string> read_line(const std::string& path);
std::optional<uint64_t> read_number(const std::string& path);

/// Visits each entry but "." and "..", until `visit` returns an errno. Returns 0 or an errno.
/// `visit` is also given the directory's descriptor.
[[nodiscard]] int for_each_entry(int relative_to, const char* path,
                                 const std::function<int(int, const dirent&)>& visit);

enum class Entries { all, directories };

/// Sorted names, without "." and "..". A symlink is not a directory here.
Result<std::vector<std::string>> list_directory(const std::string& path,
                                                Entries which = Entries::all,
                                                int relative_to = AT_FDCWD);

bool path_exists(const std::string& path);

/// Whether `path` is inside `ancestor`, going by whole components.
bool lies_below(std::string_view path, std::string_view ancestor);

/// join_path("/", "/proc") is "/proc"; join_path("/rootfs", "/proc") is "/rootfs/proc".
std::string join_path(std::string_view directory, std::string_view rest);

}  // namespace cgmeter
