#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>

#include "base/fd.h"

namespace cgmeter {

/// The perf system calls, as an interface so that tests can simulate other hardware. Each call sets
/// errno when it fails.
class PerfKernel {
 public:
  PerfKernel() = default;
  PerfKernel(const PerfKernel&) = delete;
  PerfKernel& operator=(const PerfKernel&) = delete;
  virtual ~PerfKernel() = default;

  /// Counts for the cgroup whose directory is `cgroup_fd`, or for the whole CPU if that is -1.
  virtual Fd open(const perf_event_attr& attr, int cgroup_fd, int cpu, int leader_fd) = 0;
  /// Returns the number of bytes read, or -1.
  virtual ssize_t read(int fd, std::span<uint64_t> words) = 0;
  /// Starts a group whose leader was opened disabled.
  virtual bool enable(int leader_fd) = 0;
};

PerfKernel& system_perf_kernel();

}  // namespace cgmeter
