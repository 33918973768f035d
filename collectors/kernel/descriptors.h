#pragma once

#include <functional>
#include <vector>

#include "collectors/kernel/proc_files.h"

namespace cgmeter {

/// The open file descriptors of a set of processes. If a process can't be inspected, such as for
/// lack of permission, `descriptors_known` or `sockets_known` becomes false.
struct OpenFiles {
  uint64_t descriptors = 0;
  std::vector<uint64_t> sockets;  ///< the inode of each descriptor that is a socket
  bool descriptors_known = true;
  bool sockets_known = true;  ///< needs CAP_SYS_PTRACE

  /// Adds a process's descriptors, unless the process has exited. Calls `between` before listing
  /// /proc/PID/fd and before each readlink, so that the caller can run other work.
  void add(ProcFiles& proc, int pid, const std::function<void()>& between);
};

}  // namespace cgmeter
