#pragma once

#include <set>
#include <span>
#include <unordered_map>

#include "collectors/kernel/proc_files.h"
#include "metrics/verdict/observation.h"

namespace cgmeter {

/// Samples what one workload's threads are doing, from procfs and without stopping any thread.
class ThreadSamples {
 public:
  /// What one sample has found.
  struct Summary {
    int lock_waiters = 0;
    bool has_reading_thread = false;  ///< in read(), poll() or a similar call, but not in epoll
    bool hides_system_calls = false;  ///< a thread's `syscall` was unreadable: needs CAP_SYS_PTRACE
    std::set<int> cpus;               ///< where the threads ran last
  };

  Summary add(ProcFiles& proc, std::span<const int> threads);
  /// `weight` is the seconds that each sample stands for. `sampled_seconds` is the time from the
  /// first sample to the last.
  void report(double weight, double sampled_seconds, Observation& observation) const;

 private:
  struct Thread {
    std::string name;
    uint64_t first_ticks = 0;  // of CPU time
    uint64_t last_ticks = 0;
    bool is_low_priority = false;
  };

  Sleep find_sleep(ProcFiles& proc, int tid, Summary& moment);

  std::unordered_map<int, Thread> threads_;  // as of the latest sample
  uint64_t seen_ = 0;
  std::map<char, uint64_t> states_;  // by the letter in /proc/PID/stat
  std::map<Sleep, uint64_t> sleeps_;
  std::map<std::string, uint64_t> wchans_;
  std::string locked_file_;
};

}  // namespace cgmeter
