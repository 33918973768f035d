// What `cgmeter why` finds by sampling a workload's threads, file descriptors and sockets. No
// counter provides this data. Times are in seconds, and are extrapolated from the samples to the
// whole interval.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cgmeter {

/// A workload by its name and its cgroup's path. Both are empty if the workload is not known.
struct WorkloadRef {
  std::string name;
  std::string id;

  auto operator<=>(const WorkloadRef&) const = default;
};

/// What a thread that sleeps interruptibly is waiting for.
enum class Sleep { file_lock, futex, events, input, timer, child, other, unknown };

struct Observation {
  struct BusyThread {
    std::string name;
    int id = 0;
    double cpus = 0;
    bool is_low_priority = false;  ///< its nice value is 10 or more
  };
  struct Upstream {
    double seconds = 0;        ///< time with at least one unanswered request to this peer
    double reply_seconds = 0;  ///< the estimated mean time from a request to its reply
    WorkloadRef workload;
  };
  struct ListenQueue {
    double seconds = 0;  ///< time in which a connection was waiting for accept()
    double full_seconds = 0;
    uint32_t limit = 0;
    uint64_t dropped = 0;
  };
  struct DescriptorLimit {
    std::string process;
    uint64_t limit = 0;
    double seconds = 0;  ///< time in which a process was at its RLIMIT_NOFILE
  };

  double thread_seconds = 0;       ///< the mean number of threads, times the interval
  std::map<Sleep, double> sleeps;  ///< summed over the threads
  /// Time in state R, summed over the threads. The next two members are summed likewise.
  double runnable = 0;
  double uninterruptible = 0;
  double stopped_by_signal = 0;                    ///< includes stops by ptrace
  std::map<std::string, double> seconds_by_wchan;  ///< of uninterruptible sleep
  std::vector<BusyThread> busiest;                 ///< the two threads that used the most CPU time

  std::map<WorkloadRef, double> lock_holders;  ///< time waited for file locks, by holder
  std::string locked_file;                     ///< one of the files waited for, if known

  double upstream_seconds = 0;                ///< time spent waiting for any upstream
  std::map<std::string, Upstream> upstreams;  ///< by address and port
  /// The addresses of peers that have not answered a request sent before the interval began, while
  /// the workload's own clients were waiting.
  std::vector<std::string> silent_peers;
  std::map<std::string, ListenQueue> listen_queues;  ///< by address and port
  std::optional<DescriptorLimit> descriptor_limit;

  std::vector<std::string> unseen;  ///< as Verdict::unseen
};

/// By the cgroup's path.
using Observations = std::map<std::string, Observation, std::less<>>;

}  // namespace cgmeter
