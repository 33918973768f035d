#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/descriptor_pool.h"
#include "base/faults.h"
#include "collectors/tree/observers.h"

namespace cgmeter {

/// Reads cgroup files, and caches open descriptors and file contents. The cache is never stale:
/// inotify invalidates the entries, and the files of an unwatched cgroup are not cached.
///
/// The result is absent if the file is missing or its cgroup has been removed. Any other error
/// fails the read and is reported to Faults. The returned text is valid until the next call.
class CgroupFileCache final : public CgroupObserver {
 public:
  using Text = Read<std::string_view>;

  /// While a Bypass exists, every read opens the file anew, and nothing is added to the cache.
  class Bypass {
   public:
    explicit Bypass(CgroupFileCache& cache) : cache_(cache) { ++cache_.bypasses_; }
    Bypass(const Bypass&) = delete;
    Bypass& operator=(const Bypass&) = delete;
    ~Bypass() { --cache_.bypasses_; }

   private:
    CgroupFileCache& cache_;
  };

  /// Keeps up to `kept_files` descriptors open, and only while `pool` has spare descriptors.
  CgroupFileCache(const Mounts& mounts, DescriptorPool& pool, size_t kept_files, Faults& faults);
  ~CgroupFileCache() override;

  /// For a file that the kernel updates and that every scrape reads, such as memory.stat. Caches
  /// the open descriptor.
  Text statistic(const Cgroup& cgroup, Controller controller, std::string_view file);
  /// For a file that changes only when it is written, such as memory.max. Caches the contents.
  Text setting(const Cgroup& cgroup, Controller controller, std::string_view file);
  /// Bypasses the cache. For files that are seldom read, and for task lists, because v1 keeps
  /// returning the same list through an open descriptor.
  Text once(const Cgroup& cgroup, Controller controller, std::string_view file);

  /// Whether the controller's hierarchy has the cgroup.
  bool has(const Cgroup& cgroup, Controller controller) const;
  const Mounts& mounts() const { return mounts_; }
  /// Sets the limit on cached descriptors. Descriptors that are already open stay open.
  void keep_at_most(size_t files) { max_kept_ = files; }
  size_t kept_files() const { return kept_; }

  void changed(const Cgroup& cgroup, std::string_view file) override;
  void removed(const Cgroup& cgroup) override { invalidate(cgroup); }

 private:
  /// A statistics file: its open descriptor, or the fact that it is missing.
  struct File {
    uint16_t name = 0;  // in names_
    uint8_t hierarchy = 0;
    Fd fd;
    DescriptorPool::Lease lease;
  };
  struct Setting {
    uint16_t name = 0;
    uint8_t hierarchy = 0;
    std::optional<std::string> text;  // nullopt if the file is missing
  };
  struct Cached {
    std::vector<File> files;
    std::vector<Setting> settings;
  };

  /// The index of the controller's hierarchy, or nullopt if the cgroup has no directory there.
  std::optional<uint8_t> locate(const Cgroup& cgroup, Controller controller) const;
  /// Whether inotify reports every event that can add files to the cgroup's directory or remove
  /// them.
  bool is_watched(const Cgroup& cgroup, size_t hierarchy) const;
  uint16_t intern(std::string_view file);
  Fd open(const Cgroup& cgroup, size_t hierarchy, std::string_view file);
  /// Reads into text_. Returns 0 or an errno.
  int read_uncached(const Cgroup& cgroup, size_t hierarchy, std::string_view file);
  /// On failure errno says why.
  std::optional<std::string_view> read_kept(int fd);
  Text absent_or_failed(const Cgroup& cgroup, std::string_view file, int error);
  void invalidate(const Cgroup& cgroup);
  /// Closes about `count` cached descriptors, and not the whole cache: closing thousands takes tens
  /// of milliseconds, and would delay the new cgroup that needs the descriptors.
  void close_kept_files(size_t count);

  const Mounts& mounts_;
  DescriptorPool& pool_;
  Faults& faults_;
  size_t max_kept_;
  size_t kept_ = 0;

  int bypasses_ = 0;
  std::unordered_map<const Cgroup*, Cached> cache_;
  std::map<std::string, uint16_t, std::less<>> names_;
  std::string path_;
  std::string text_;
  std::vector<char> buffer_;
};

}  // namespace cgmeter
