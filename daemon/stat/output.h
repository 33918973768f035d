#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace cgmeter {

/// The output of `stat`. This class must never block in write() or open(): signals are blocked, so
/// Ctrl-C could not interrupt the call.
class StatOutput {
 public:
  /// Uses `inherited_fd` if `path` is empty. Polls `is_stopping` while it waits for the reader.
  /// Throws BadInput.
  StatOutput(const std::string& path, bool append, int inherited_fd,
             std::function<bool()> is_stopping);

  /// Returns false if the reader has closed the pipe, or reads nothing for a second while `stat` is
  /// stopping. Throws std::runtime_error for other errors.
  bool write(std::string_view text);

 private:
  int fd() const { return file_ ? file_.get() : inherited_fd_; }
  bool wait_writable();

  int inherited_fd_;
  std::function<bool()> is_stopping_;
  Fd file_;
};

}  // namespace cgmeter
