#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/faults.h"
#include "base/fd.h"
#include "collectors/kernel/parse_read.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {

inline constexpr size_t kMaxProcFileBytes = size_t{128} << 20;  // fits net/tcp of 900,000 sockets

/// Whether the directory is in the kernel's procfs, rather than in a copy of one.
/// Throws Failure if the process is out of descriptors or memory.
bool is_procfs(const std::string& directory);

/// Reads the host's procfs, for all collectors.
///
/// A file counts as absent if it is missing, if permission is denied, or if its process has exited.
/// Any other error, or malformed text, fails the read and is reported to Faults. Returned texts and
/// paths point into this object's buffers: each is valid until the next call that returns a text or
/// a path, respectively.
class ProcFiles {
 public:
  using Text = Read<std::string_view>;

  ProcFiles(std::string directory, Faults& faults);

  /// "PID/file".
  const char* of_process(int pid, std::string_view file);
  /// "TID/task/TID/file": for one thread, where "PID/file" would cover its whole process.
  const char* of_thread(int tid, std::string_view file);

  Text read(const char* path);
  /// For a file that the kernel returns in one read(): saves the second read() that finds EOF.
  Text read_short(const char* path);

  /// See parse_read().
  template <typename Parse>
  auto parsed(const char* path, Parse parse) {
    return parse_read(read(path), parse, [&] { return report_garbled(path); });
  }
  template <typename Parse>
  auto parsed_short(const char* path, Parse parse) {
    return parse_read(read_short(path), parse, [&] { return report_garbled(path); });
  }

  /// /proc/meminfo, read once for each `scrape_number`.
  const HostMemory& memory(uint64_t scrape_number);

  int root() const { return root_.get(); }
  /// Whether this is a procfs mount, not a plain directory.
  bool real() const { return real_; }

 private:
  Text absent_or_failed(const char* path, int error);
  Error report_garbled(const char* path);

  std::string directory_;
  Faults& faults_;
  Fd root_;
  bool real_ = false;
  std::string path_;
  std::string text_;
  std::vector<char> buffer_;
  std::optional<uint64_t> memory_scrape_;
  HostMemory memory_;
};

}  // namespace cgmeter
