#pragma once

#include <string>

#include "base/files.h"
#include "base/text.h"

namespace cgmeter {

/// kernel.perf_event_paranoid.
class Paranoid {
 public:
  explicit Paranoid(const std::string& procfs)
      : text_(read_line(join_path(procfs, "sys/kernel/perf_event_paranoid")).value_or("unknown")) {}

  const std::string& text() const { return text_; }
  /// Debian's kernels have a level 3 and Ubuntu's a level 4, at which CAP_PERFMON is not enough.
  bool demands_sys_admin() const { return parse_unsigned(text_).value_or(0) > 2; }

 private:
  std::string text_;
};

}  // namespace cgmeter
