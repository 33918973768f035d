#include "collectors/perf/host/kernel.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

namespace cgmeter {
namespace {

class SystemPerfKernel final : public PerfKernel {
 public:
  Fd open(const perf_event_attr& attr, int cgroup_fd, int cpu, int leader_fd) override {
    const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0);
    return Fd(static_cast<int>(retry_interrupted(
        [&] { return ::syscall(SYS_perf_event_open, &attr, cgroup_fd, cpu, leader_fd, flags); })));
  }

  ssize_t read(int fd, std::span<uint64_t> words) override {
    return retry_interrupted([&] { return ::read(fd, words.data(), words.size_bytes()); });
  }

  bool enable(int leader_fd) override {
    return retry_interrupted([&] { return ::ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0); }) == 0;
  }
};

}  // namespace

PerfKernel& system_perf_kernel() {
  static SystemPerfKernel kernel;
  return kernel;
}

}  // namespace cgmeter
