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

/// Reads cgroups' files through a cache of descriptors and contents that is never stale.
///
/// A file that is missing, or whose cgroup was removed, is absent. Any other error fails the read
/// and is reported. The text is valid until the next call.
class CgroupFileCache final : public CgroupObserver {
 public:
  using Text = Read<std::string_view>;

  /// While it lives, every read goes to the file, and nothing is kept.
  class Bypass {
   public:
    explicit Bypass(CgroupFileCache& cache) : cache_(cache) { ++cache_.bypasses_; }
    Bypass(const Bypass&) = delete;
    Bypass& operator=(const Bypass&) = delete;
    ~Bypass() { --cache_.bypasses_; }

   private:
    CgroupFileCache& cache_;
  };

  /// Keeps up to `kept_files` descriptors open, and only while `pool` has them to spare.
  CgroupFileCache(const Mounts& mounts, DescriptorPool& pool, size_t kept_files, Faults& faults);
  ~CgroupFileCache() override;

  /// For a file that the kernel updates and that every scrape reads, such as memory.stat.
  Text statistic(const Cgroup& cgroup, Controller controller, std::string_view file);
  /// For a file that changes only when it is written, such as memory.max.
  Text setting(const Cgroup& cgroup, Controller controller, std::string_view file);
  /// Bypasses the cache. For seldom-read files, and for task lists, which v1 freezes while open.
  Text once(const Cgroup& cgroup, Controller controller, std::string_view file);

  /// Whether the controller's hierarchy has the cgroup.
  bool has(const Cgroup& cgroup, Controller controller) const;
  const Mounts& mounts() const { return mounts_; }
  /// Closes nothing.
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

  /// The index of the hierarchy, if it has the cgroup.
  std::optional<uint8_t> locate(const Cgroup& cgroup, Controller controller) const;
  /// Whether inotify reports every change in which files the directory has.
  bool is_watched(const Cgroup& cgroup, size_t hierarchy) const;
  uint16_t intern(std::string_view file);
  Fd open(const Cgroup& cgroup, size_t hierarchy, std::string_view file);
  /// Reads into text_. Returns 0 or an errno.
  int read_uncached(const Cgroup& cgroup, size_t hierarchy, std::string_view file);
  /// On failure errno says why.
  std::optional<std::string_view> read_kept(int fd);
  Text absent_or_failed(const Cgroup& cgroup, std::string_view file, int error);
  void invalidate(const Cgroup& cgroup);
  /// Not all of them, as closing thousands takes tens of milliseconds, for which a new cgroup
  /// waits.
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
