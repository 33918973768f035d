#pragma once

#include <random>

#include "collectors/kernel/affinity.h"
#include "collectors/kernel/thread_parse.h"
#include "collectors/sampler/connection_samples.h"
#include "collectors/sampler/thread_samples.h"
#include "collectors/sampler/workload_tasks.h"

namespace cgmeter {

/// Samples some workloads' threads, file locks, descriptors and sockets, for as long as this object
/// exists and the event loop runs. That takes about a fifth of one CPU at most. Meanwhile the
/// calling thread keeps off the CPUs of the sampled threads, if it may use any other.
class Sampler {
 public:
  /// `tasks` must outlive the Sampler.
  Sampler(EventLoop& loop, WorkloadTasks& tasks, WorkloadTasks::Wanted wanted);

  /// Takes a last sample. `seconds` is the length of the interval that the samples stand for.
  Observations finish(double seconds);

 private:
  using Tasks = WorkloadTasks::Tasks;
  struct Sockets {
    std::vector<TcpSocket> own;
    std::set<uint16_t> listening_ports;       // in the whole namespace
    const TcpTables::Table* table = nullptr;  // identifies the network namespace within a round
    // The missing capability or kernel feature that hides some sockets; empty if none.
    std::string_view missing;
  };
  struct Target {
    ThreadSamples threads;
    ConnectionSamples connections;
    std::map<WorkloadRef, int> lock_holders;  // waiters seen over all samples, by lock holder
    Observation::DescriptorLimit descriptor_limit;
    int samples_at_fd_limit = 0;
    std::string_view missing_for_sockets;
    const TcpTables::Table* table = nullptr;
  };

  void sample_all();
  void leave_sampled_cpus() const;
  void sample(const Cgroup& workload, Target& target);
  void sample_locks(const Tasks& tasks, int lock_waiters, Target& target);
  /// Returns the TCP sockets that the processes have open. If `target` is not null, also records
  /// there any process that has reached RLIMIT_NOFILE.
  Sockets sockets_of(const Tasks& tasks, Target* target);
  WorkloadRef workload_of_process(int pid);
  /// Finds the workloads at the other end of the upstreams' connections.
  void name_peers(Observations& observations);

  WorkloadTasks& tasks_;
  const Workloads& workloads_ = tasks_.workloads();
  ProcFiles& proc_ = tasks_.proc();
  WorkloadTasks::Wanted wanted_;
  TcpTables tcp_;
  uint64_t rounds_ = 0;
  Clock::time_point began_ = Clock::now();
  std::map<std::string, Target> targets_;             // by the cgroup's path
  std::optional<std::vector<LockWait>> lock_waits_;   // of this round
  std::optional<std::map<int, WorkloadRef>> owners_;  // by PID; cached for one round
  std::set<int> sampled_cpus_;                        // of this round
  SavedAffinity affinity_;
  std::minstd_rand jitter_{std::random_device()()};
  Timer timer_;
};

}  // namespace cgmeter
