#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace cgmeter {

/// One inotify instance, reduced to what discovery needs.
class Inotify {
 public:
  struct Event {
    int watch;
    bool subdirectory;  ///< `name` was added or removed; otherwise it is a modified file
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
  /// For its subdirectories, and maybe its files. Another call for the same directory changes that.
  Result<int> watch_directory(const std::string& path, bool for_writes);
  /// The kernel announces its own changes to a cgroup file only while the file's inode is in
  /// memory. This pins the inode; the events then come through the directory's watch.
  Result<int> pin_file(const std::string& path);
  void unwatch(int watch);

  /// Drains the queue without blocking.
  Batch take();

 private:
  explicit Inotify(Fd fd) : fd_(std::move(fd)) {}
  Result<int> add(const std::string& path, uint32_t mask);

  Fd fd_;
};

}  // namespace cgmeter
