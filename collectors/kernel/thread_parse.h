#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Parsers of the procfs files that show what threads wait for. Each returns nullopt for malformed
// text.
namespace cgmeter {

struct ThreadStat {
  std::string name;
  char state = 0;
  uint64_t cpu_ticks = 0;             ///< utime and stime
  uint64_t nice = 0;                  ///< 0 if it is negative
  std::optional<uint64_t> processor;  ///< the CPU that the thread ran on last
};
/// /proc/PID/task/TID/stat.
std::optional<ThreadStat> parse_thread_stat(std::string_view text);

struct SystemCall {
  std::optional<uint64_t> number;  ///< unset if the thread is running, or is in no system call
  uint64_t first_argument = 0;
  uint64_t second_argument = 0;
};
/// /proc/PID/task/TID/syscall.
std::optional<SystemCall> parse_system_call(std::string_view text);

/// A process that waits for a file lock. A PID is 0 if the kernel doesn't give it, as for an open
/// file description's lock.
struct LockWait {
  int waiter = 0;
  int holder = 0;
};
/// /proc/locks.
std::optional<std::vector<LockWait>> parse_lock_waits(std::string_view text);

}  // namespace cgmeter
