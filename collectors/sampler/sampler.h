#pragma once

#include <functional>
#include <random>

#include "collectors/kernel/thread_parse.h"
#include "collectors/sampler/connection_samples.h"
#include "collectors/sampler/thread_samples.h"
#include "collectors/tree/process_table.h"
#include "collectors/tree/workloads.h"

namespace cgmeter {

/// Samples some workloads' threads, file locks, descriptors and sockets, for as long as this object
/// exists and the event loop runs. That takes about a fifth of one CPU at most.
class Sampler {
 public:
  using Wanted = std::function<bool(const Identity&)>;

  /// Construct the Sampler after a reading, because a reading is what updates Workloads::chosen().
  Sampler(const CollectorContext& context, const Workloads& workloads, Wanted wanted);

  struct Process {
    int pid = 0;
    std::string name;
    double cpu_seconds = 0;
  };
  static constexpr size_t kMostProcesses = 2000;

  /// The wanted workloads' processes at this moment, up to kMostProcesses.
  std::vector<Process> processes();

  /// Takes a last sample. `seconds` is the length of the interval that the samples stand for.
  Observations finish(double seconds);

 private:
  struct Tasks {
    std::vector<int> processes;
    std::vector<int> threads;
  };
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
    int samples_without_descriptors = 0;
    std::string_view missing_for_sockets;
    const TcpTables::Table* table = nullptr;
  };

  void sample_all();
  void sample(const Cgroup& workload, Target& target);
  void sample_locks(const Tasks& tasks, int lock_waiters, Target& target);
  Tasks tasks_of(const Cgroup& workload);
  /// Returns the TCP sockets that the processes have open. If `target` is not null, also records
  /// there any process that has reached RLIMIT_NOFILE.
  Sockets sockets_of(const Tasks& tasks, Target* target);
  WorkloadRef workload_of_process(int pid);
  /// Finds the workloads at the other end of the upstreams' connections.
  void name_peers(Observations& observations);

  // ProcessTable calls run_urgent_work() on its context. Outside a reading, that work could destroy
  // a Cgroup that is being sampled. So context_ refers to this empty event loop instead.
  EventLoop idle_loop_;
  CollectorContext context_;
  const Workloads& workloads_;
  Wanted wanted_;
  ProcFiles proc_;
  ProcessTable processes_;
  TcpTables tcp_;
  Reading no_reading_;  // ProcessTable wants a Scrape
  uint64_t rounds_ = 0;
  Clock::time_point began_ = Clock::now();
  std::map<std::string, Target> targets_;             // by the cgroup's path
  std::optional<std::vector<LockWait>> lock_waits_;   // of this round
  std::optional<std::map<int, WorkloadRef>> owners_;  // by PID; cached for one round
  std::minstd_rand jitter_{std::random_device()()};
  Timer timer_;
};

}  // namespace cgmeter
