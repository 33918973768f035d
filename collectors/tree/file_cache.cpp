#include "collectors/tree/file_cache.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "collectors/kernel/cgroup_parse.h"

namespace cgmeter {
namespace {

template <typename Entry>
Entry* find_cached(std::vector<Entry>& entries, uint16_t name, uint8_t hierarchy) {
  for (Entry& entry : entries) {
    if (entry.name == name && entry.hierarchy == hierarchy) return &entry;
  }
  return nullptr;
}

/// EOPNOTSUPP: pressure files when PSI is off, and cgroup.procs in a threaded cgroup.
bool is_missing(int error) {
  return error == ENOENT || error == EOPNOTSUPP;
}

/// These files change often, and a change in them affects no other file.
bool leaves_cache_valid(std::string_view file) {
  return moves_tasks(file) || file == "cgroup.event_control" ||
         file.find(".events") != std::string_view::npos;
}

}  // namespace

CgroupFileCache::CgroupFileCache(const Mounts& mounts, DescriptorPool& pool, size_t kept_files,
                                 Faults& faults)
    : mounts_(mounts), pool_(pool), faults_(faults), max_kept_(kept_files), buffer_(8192) {
  pool_.set_cache_flush([this](size_t count) { close_kept_files(count); });
}

CgroupFileCache::~CgroupFileCache() {
  pool_.set_cache_flush({});
}

bool CgroupFileCache::has(const Cgroup& cgroup, Controller controller) const {
  return locate(cgroup, controller).has_value();
}

CgroupFileCache::Text CgroupFileCache::statistic(const Cgroup& cgroup, Controller controller,
                                                 std::string_view file) {
  const auto hierarchy = locate(cgroup, controller);
  if (!hierarchy) return std::nullopt;
  if (!is_watched(cgroup, *hierarchy)) return once(cgroup, controller, file);

  std::vector<File>& files = cache_[&cgroup].files;
  const uint16_t name = intern(file);
  if (File* known = find_cached(files, name, *hierarchy)) {
    if (!known->fd) return std::nullopt;
    if (const auto text = read_kept(known->fd.get())) return *text;
    files.erase(files.begin() + (known - files.data()));  // reopened below
    --kept_;
  }

  Fd fd = open(cgroup, *hierarchy, file);
  const auto text = fd ? read_kept(fd.get()) : std::nullopt;
  if (!text) {
    const int error = errno;
    if (is_missing(error)) files.push_back({name, *hierarchy, {}, {}});
    return absent_or_failed(cgroup, file, error);
  }
  if (kept_ < max_kept_) {
    if (auto lease = pool_.take_spare(1)) {
      files.push_back({name, *hierarchy, std::move(fd), std::move(*lease)});
      ++kept_;
    }
  }
  return *text;
}

CgroupFileCache::Text CgroupFileCache::setting(const Cgroup& cgroup, Controller controller,
                                               std::string_view file) {
  const auto hierarchy = locate(cgroup, controller);
  if (!hierarchy) return std::nullopt;
  if (!is_watched(cgroup, *hierarchy) || !cgroup.directories.at(*hierarchy).watches_writes)
    return once(cgroup, controller, file);

  std::vector<Setting>& settings = cache_[&cgroup].settings;
  const uint16_t name = intern(file);
  if (const Setting* known = find_cached(settings, name, *hierarchy)) {
    return known->text ? Text(*known->text) : Text();
  }
  if (const int error = read_uncached(cgroup, *hierarchy, file)) {
    if (is_missing(error)) settings.push_back({name, *hierarchy, std::nullopt});
    return absent_or_failed(cgroup, file, error);
  }
  settings.push_back({name, *hierarchy, text_});
  return Text(text_);
}

CgroupFileCache::Text CgroupFileCache::once(const Cgroup& cgroup, Controller controller,
                                            std::string_view file) {
  const auto hierarchy = locate(cgroup, controller);
  if (!hierarchy) return std::nullopt;
  const int error = read_uncached(cgroup, *hierarchy, file);
  return error == 0 ? Text(text_) : absent_or_failed(cgroup, file, error);
}

void CgroupFileCache::changed(const Cgroup& cgroup, std::string_view file) {
  if (leaves_cache_valid(file)) return;
  // One write can change other files: cpu.idle changes cpu.weight, cgroup.pressure adds files.
  invalidate(cgroup);
  if (file == "cgroup.subtree_control") {
    for (const auto& [name, child] : cgroup.children) invalidate(*child);
  }
}

std::optional<uint8_t> CgroupFileCache::locate(const Cgroup& cgroup, Controller controller) const {
  const auto index = mounts_.index_of(controller);
  if (cgroup.removed || !index || cgroup.directories.at(*index).inode == 0) return std::nullopt;
  return static_cast<uint8_t>(*index);
}

bool CgroupFileCache::is_watched(const Cgroup& cgroup, size_t hierarchy) const {
  const Hierarchy& mount = mounts_.hierarchies()[hierarchy];
  const Cgroup::Directory& own = cgroup.directories.at(hierarchy);
  const Cgroup::Directory& parents =
      cgroup.parent != nullptr ? cgroup.parent->directories.at(hierarchy) : own;
  // On v2, a write to one of the cgroup's files, or of its parent's, can add or remove files.
  return mount.real && bypasses_ == 0 &&
         (mount.v2 ? own.watches_writes && parents.watches_writes : parents.watch >= 0);
}

uint16_t CgroupFileCache::intern(std::string_view file) {
  const auto found = names_.find(file);
  if (found != names_.end()) return found->second;
  return names_.emplace(file, static_cast<uint16_t>(names_.size())).first->second;
}

Fd CgroupFileCache::open(const Cgroup& cgroup, size_t hierarchy, std::string_view file) {
  path_.assign(cgroup.relative_path()).append("/").append(file);
  return open_at(mounts_.hierarchies()[hierarchy].root.get(), path_.c_str());
}

int CgroupFileCache::read_uncached(const Cgroup& cgroup, size_t hierarchy, std::string_view file) {
  const Fd fd = open(cgroup, hierarchy, file);
  return fd ? read_all(fd.get(), text_) : errno;
}

std::optional<std::string_view> CgroupFileCache::read_kept(int fd) {
  // The kernel generates a statistics file in one piece, so a read that ends with a newline and
  // doesn't fill the buffer has returned the whole file. Stopping there saves a second read, which
  // would only return EOF.
  size_t size = 0;
  for (;;) {
    const ssize_t got = retry_interrupted([&] {
      return ::pread(fd, buffer_.data() + size, buffer_.size() - size, static_cast<off_t>(size));
    });
    if (got < 0) return std::nullopt;
    size += static_cast<size_t>(got);
    if (size > kDefaultFileLimit) {
      errno = EFBIG;
      return std::nullopt;
    }
    if (size == buffer_.size()) {
      buffer_.resize(2 * size);
    } else if (got == 0 || buffer_[size - 1] == '\n') {
      return std::string_view(buffer_.data(), size);
    }
  }
}

CgroupFileCache::Text CgroupFileCache::absent_or_failed(const Cgroup& cgroup, std::string_view file,
                                                        int error) {
  if (is_missing(error) || error == ENODEV) return std::nullopt;  // ENODEV: rmdir in progress
  return faults_.report(Fault::cgroup_read, system_error(error, "can't read " + std::string(file) +
                                                                    " of " + cgroup.id));
}

void CgroupFileCache::invalidate(const Cgroup& cgroup) {
  const auto found = cache_.find(&cgroup);
  if (found == cache_.end()) return;
  for (const File& file : found->second.files) kept_ -= file.lease.count();
  cache_.erase(found);
}

void CgroupFileCache::close_kept_files(size_t count) {
  const size_t to_keep = kept_ - std::min(kept_, count);
  for (auto next = cache_.begin(); kept_ > to_keep; ++next) {
    for (const File& file : std::exchange(next->second.files, {})) kept_ -= file.lease.count();
  }
}

}  // namespace cgmeter
