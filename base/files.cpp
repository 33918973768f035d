#include "base/files.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"

namespace cgmeter {
namespace {

bool is_directory(int parent, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status {};
  return ::fstatat(parent, entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISDIR(status.st_mode);
}

}  // namespace

Fd open_at(int directory, const char* path, int extra_flags) {
  const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | extra_flags;
  return Fd(retry_interrupted([&] { return ::openat(directory, path, flags); }));
}

Fd open_directory_without_symlinks(std::string_view path, const std::string& trusted) {
  constexpr int kComponentFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW;
  const bool below = lies_below(path, trusted);
  Fd here = open_at(AT_FDCWD, below ? trusted.c_str() : "/", O_PATH | O_DIRECTORY);
  if (below) path.remove_prefix(trusted.size());
  while (here && !path.empty()) {
    const auto [name, rest] = split_once(path, '/');
    if (!name.empty()) here = open_at(here.get(), std::string(name).c_str(), kComponentFlags);
    path = rest;
  }
  return here;
}

int read_all(int fd, std::string& text, size_t limit) {
  text.clear();
  std::array<char, 16384> chunk;
  for (;;) {
    const ssize_t got = retry_interrupted([&] { return ::read(fd, chunk.data(), chunk.size()); });
    if (got < 0) return errno;
    if (got == 0) return 0;
    if (text.size() + static_cast<size_t>(got) > limit) return EFBIG;
    text.append(chunk.data(), static_cast<size_t>(got));
  }
}

int read_at(int directory, const char* path, std::string& text, size_t limit) {
  const Fd file = open_at(directory, path);
  return file ? read_all(file.get(), text, limit) : errno;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  std::string text;
  if (const int error = read_at(AT_FDCWD, path.c_str(), text, limit)) {
    return system_error(error, path);
  }
  return text;
}

std::optional<std::string> read_line(const std::string& path) {
  const auto text = read_file(path).or_absent();
  if (!text) return std::nullopt;
  return std::string(trim(split_once(*text, '\n').first));
}

std::optional<uint64_t> read_number(const std::string& path) {
  const auto line = read_line(path);
  return line ? parse_unsigned(*line) : std::nullopt;
}

int for_each_entry(int relative_to, const char* path,
                   const std::function<int(int, const dirent&)>& visit) {
  Fd fd = open_at(relative_to, path, O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(fd ? ::fdopendir(fd.get()) : nullptr,
                                                      ::closedir);
  if (!directory) return errno;
  const int borrowed = fd.release();
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(directory.get());
    if (entry == nullptr) return errno;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    if (const int error = visit(borrowed, *entry)) return error;
  }
}

Result<std::vector<std::string>> list_directory(const std::string& path, Entries which,
                                                int relative_to) {
  std::vector<std::string> names;
  const int error = for_each_entry(relative_to, path.c_str(), [&](int fd, const dirent& entry) {
    if (which == Entries::all || is_directory(fd, entry)) names.emplace_back(entry.d_name);
    return 0;
  });
  if (error != 0) return system_error(error, path);
  std::sort(names.begin(), names.end());
  return names;
}

bool lies_below(std::string_view path, std::string_view ancestor) {
  return path.size() > ancestor.size() && path.starts_with(ancestor) &&
         (ancestor == "/" || path[ancestor.size()] == '/');
}

bool path_exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::string join_path(std::string_view directory, std::string_view rest) {
  while (directory.ends_with('/')) directory.remove_suffix(1);
  while (rest.starts_with('/')) rest.remove_prefix(1);
  std::string path(directory);
  if (!rest.empty() || path.empty()) path += '/';
  return path.append(rest);
}

}  // namespace cgmeter
