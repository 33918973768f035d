#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace cgmeter {

/// The signal mask and RLIMIT_NOFILE from before `stat` changed them, for the command to inherit.
struct CallersState {
  CallersState();

  sigset_t signal_mask{};
  rlimit descriptors{};
};

/// A forked child that waits for start() before it execs, so that counting can begin first.
class ChildCommand {
 public:
  /// Throws std::runtime_error.
  ChildCommand(const std::vector<std::string>& command, const CallersState& caller);
  ChildCommand(const ChildCommand&) = delete;
  ChildCommand& operator=(const ChildCommand&) = delete;
  /// Kills and reaps the child, unless it has been reaped already.
  ~ChildCommand();

  pid_t pid() const { return pid_; }
  /// Returns once the command is running, or with the error of exec.
  std::optional<Error> start();
  /// As in a shell: the exit code, or 128 plus the fatal signal. Nothing while the command runs.
  std::optional<int> exit_status();
  /// ru_maxrss, once the command has ended: the largest peak RSS of the command itself or of any
  /// descendant that it waited for.
  std::optional<uint64_t> peak_rss_bytes() const { return peak_rss_bytes_; }

 private:
  std::string program_;
  pid_t pid_ = -1;
  Fd channel_;  // sends the start byte, and receives an errno if exec fails
  std::optional<int> status_;
  std::optional<uint64_t> peak_rss_bytes_;
};

inline constexpr int kSignalledStatus = 128;

}  // namespace cgmeter
