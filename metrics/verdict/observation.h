// What `cgmeter why` finds by sampling a workload's threads, descriptors and sockets. No counter
// has any of it. Times are estimates in seconds, for the whole interval.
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
    bool yields = false;  ///< its nice value is 10 or more
  };
  struct Upstream {
    double seconds = 0;        ///< in which at least one request to it had no reply yet
    double reply_seconds = 0;  ///< the usual time for a reply
    WorkloadRef workload;
  };
  struct ListenQueue {
    double seconds = 0;  ///< in which a connection was waiting to be accepted
    double full_seconds = 0;
    uint32_t limit = 0;
    uint64_t dropped = 0;
  };
  struct DescriptorLimit {
    std::string process;
    uint64_t limit = 0;
    double seconds = 0;  ///< in which a process had no descriptor left
  };

  double thread_seconds = 0;       ///< the mean number of threads, times the interval
  std::map<Sleep, double> sleeps;  ///< summed over the threads
  double runnable = 0;             ///< likewise, as are the next two
  double uninterruptible = 0;
  double stopped_by_signal = 0;          ///< also by a tracer
  std::map<std::string, double> places;  ///< of uninterruptible sleeps, by the kernel's function
  std::vector<BusyThread> busiest;       ///< the two that used the most CPU time

  std::map<WorkloadRef, double> lock_holders;  ///< the time that its threads waited for each
  std::string locked_file;                     ///< one that they waited for, if known

  double upstream_seconds = 0;                ///< in which it waited for any of these
  std::map<std::string, Upstream> upstreams;  ///< by address and port
  /// Peers that have not answered a request from before the interval, while clients were waiting.
  std::vector<std::string> silent_peers;
  std::map<std::string, ListenQueue> listen_queues;  ///< by address and port
  std::optional<DescriptorLimit> descriptor_limit;

  std::vector<std::string> unseen;  ///< as Verdict::unseen
};

/// By the cgroup's path.
using Observations = std::map<std::string, Observation, std::less<>>;

}  // namespace cgmeter
