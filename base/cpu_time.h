#pragma once

#include <chrono>
#include <ctime>

namespace cgmeter {

/// The calling thread's CPU time, or the whole process's with CLOCK_PROCESS_CPUTIME_ID.
inline std::chrono::nanoseconds cpu_time(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace cgmeter
