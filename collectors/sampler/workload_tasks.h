#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collectors/tree/process_table.h"
#include "collectors/tree/workloads.h"

namespace cgmeter {

/// Lists workloads' processes and threads between readings. The latest reading has decided which
/// cgroups are workloads.
class WorkloadTasks {
 public:
  using Wanted = std::function<bool(const Identity&)>;

  struct Tasks {
    std::vector<int> processes;
    std::vector<int> threads;
  };
  struct Process {
    int pid = 0;
    std::string name;
    double cpu_seconds = 0;
  };
  static constexpr size_t kMaxProcesses = 2000;

  WorkloadTasks(const CollectorContext& context, const Workloads& workloads);

  const Workloads& workloads() const { return workloads_; }
  ProcFiles& proc() { return proc_; }

  /// Until the next call of this function, tasks_of() reads each cgroup's lists only once.
  void expire() { ++round_; }
  /// The tasks in and below the workload's cgroup, sorted.
  Tasks tasks_of(const Cgroup& workload);
  /// The wanted workloads' processes at this moment, up to kMaxProcesses.
  std::vector<Process> processes(const Wanted& wanted);

 private:
  // ProcessTable calls run_urgent_work() on its context. Outside a reading, that work could destroy
  // a Cgroup that is being listed. So context_ refers to this empty event loop instead.
  EventLoop idle_loop_;
  CollectorContext context_;
  const Workloads& workloads_;
  ProcFiles proc_;
  ProcessTable table_;
  Reading no_reading_;  // ProcessTable wants a Scrape
  uint64_t round_ = 0;
};

}  // namespace cgmeter
