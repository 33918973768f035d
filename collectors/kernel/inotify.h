#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace cgmeter {

/// Owns one inotify instance. Offers only what cgroup discovery needs.
class Inotify {
 public:
  struct Event {
    int watch;
    bool subdirectory;  ///< true: directory `name` was added or removed; false: file `name` changed
    std::string name;

    auto operator<=>(const Event&) const = default;
  };
  struct Batch {
    std::vector<Event> events;  ///< in order, without repeats
    bool lost = false;          ///< the queue overflowed, or could not be read
    bool has_more = false;      ///< the read filled its buffer, so more events may be queued
  };

  static Result<Inotify> create();

  int fd() const { return fd_.get(); }
  /// Watches for subdirectories being created, removed or renamed and, if `for_writes`, for
  /// modified files. Returns the watch descriptor. A second call for the same directory replaces
  /// the mask.
  Result<int> watch_directory(const std::string& path, bool for_writes);
  /// The kernel sends IN_MODIFY for its own changes to a cgroup file only while the file's inode is
  /// cached. This adds a watch that pins the inode. The events arrive through the directory's
  /// watch.
  Result<int> pin_file(const std::string& path);
  void unwatch(int watch);

  /// Reads up to 32 KiB of queued events, without blocking.
  Batch take();

 private:
  explicit Inotify(Fd fd) : fd_(std::move(fd)) {}
  Result<int> add(const std::string& path, uint32_t mask);

  Fd fd_;
};

}  // namespace cgmeter
