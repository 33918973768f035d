#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/faults.h"
#include "base/fd.h"
#include "collectors/kernel/proc_parse.h"

namespace cgmeter {

/// Whether the directory is in the kernel's procfs, rather than in a copy of one.
bool is_procfs(const Fd& directory);

/// Reads the host's procfs, for all collectors.
///
/// A file that is missing, that we may not read or whose process has gone gives nothing. Other
/// errors also report the fault "proc_read", and garbled text "proc_parse". Text and paths are
/// valid until the next call of their kind.
class ProcFiles {
 public:
  using Text = std::optional<std::string_view>;

  ProcFiles(std::string directory, Faults& faults);

  /// "PID/file".
  const char* of_process(int pid, std::string_view file);
  /// A file about one thread alone, where "PID/file" would cover its whole process.
  const char* of_thread(int tid, std::string_view file);

  Text read(const char* path);
  /// For a file that the kernel makes in one piece: saves the read that would find the end.
  Text read_short(const char* path);

  /// `parse` gives an optional, or a bool that is false for garbled text.
  template <typename Parse>
  std::invoke_result_t<Parse, std::string_view> parsed(const char* path, Parse parse) {
    return checked(read(path), path, parse);
  }
  template <typename Parse>
  std::invoke_result_t<Parse, std::string_view> parsed_short(const char* path, Parse parse) {
    return checked(read_short(path), path, parse);
  }

  /// /proc/meminfo, read once for each `scrape_number`.
  const HostMemory& memory(uint64_t scrape_number);

  int root() const { return root_.get(); }
  /// The kernel's, not a plain directory.
  bool real() const { return real_; }

 private:
  template <typename Parse>
  std::invoke_result_t<Parse, std::string_view> checked(Text text, const char* path, Parse& parse) {
    if (!text) return {};
    auto value = parse(*text);
    if (!value) report_garbled(path);
    return value;
  }
  void note_failure(const char* path, int error);
  void report_garbled(const char* path);

  std::string directory_;
  Faults& faults_;
  Fd root_;
  bool real_ = false;
  std::string path_;
  std::string text_;
  std::vector<char> piece_;
  std::optional<uint64_t> memory_scrape_;
  HostMemory memory_;
};

}  // namespace cgmeter
