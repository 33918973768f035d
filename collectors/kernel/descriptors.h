#pragma once

#include <functional>
#include <vector>

#include "collectors/kernel/proc_files.h"

namespace cgmeter {

/// The open files of some processes. A figure becomes unknown when the permission to inspect a
/// process is lacking.
struct OpenFiles {
  uint64_t descriptors = 0;
  std::vector<uint64_t> sockets;  ///< the inode of each descriptor that is a socket
  bool descriptors_known = true;
  bool sockets_known = true;  ///< needs CAP_SYS_PTRACE

  /// Adds a process, unless it has exited. Calls `between` before each system call.
  void add(ProcFiles& proc, int pid, const std::function<void()>& between);
};

}  // namespace cgmeter
