#pragma once

#include "collectors/sched/collectors.h"
#include "daemon/subsystems/subsystem.h"

namespace cgmeter {

/// The collectors contention, peaks and latency, with the BPF program that follows the scheduler.
class SchedulerSubsystem final : public Subsystem {
 public:
  /// `figures` must outlive the collectors.
  SchedulerSubsystem(Inventory& inventory, Fetcher& figures);

  std::vector<NamedCollector> make_collectors() override;

  WorkloadIds& workload_ids() { return workload_ids_; }

 private:
  const CollectorContext& context_;
  Fetcher& figures_;
  WorkloadIds workload_ids_;
  std::unique_ptr<SchedProgram> program_;  // null if it is not wanted, or did not load
  std::optional<Error> why_no_waits_;
};

}  // namespace cgmeter
