#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "collectors/bpf/mapped_array.h"
#include "collectors/bpf/skeleton.h"
#include "collectors/bpf/switch_hook.h"
#include "collectors/bpf/workload_ids.h"
#include "collectors/sched/sched_maps.h"

struct sched_bpf;

namespace cgmeter {

/// The time that one cell of sched_account's cpu_peaks and memory_peaks covers.
inline std::chrono::nanoseconds peak_step(const SchedSettings& settings) {
  return settings.peak_window / static_cast<int>(PEAK_STEPS_IN_WINDOW);
}

/// Returns an error if the kernel doesn't keep run_delay. That happens before Linux 5.14, with
/// `nodelayacct` on a kernel without CONFIG_SCHEDSTATS. The BPF program still finds peaks there.
std::optional<Error> why_waits_are_untimed(const Paths& paths);

/// Owns the loaded and attached programs of sched.bpf.c, and their maps.
class SchedProgram final : public WorkloadProgram {
 public:
  /// Adds the program to `ids`.
  static Result<std::unique_ptr<SchedProgram>> load(const CollectorContext& context,
                                                    WorkloadIds& ids);
  SchedProgram(const CollectorContext& context, Skeleton<sched_bpf> program,
               std::unique_ptr<SwitchHook> hook);

  void open_account(WorkloadId id) override;
  void set_cgroup(WorkloadId id, const Cgroup& cgroup) override;
  bool has_activity(WorkloadId id) override;
  /// Has each CPU of --perf.cpus charge its ongoing waits and flush its buffer. Any other CPU does
  /// that by itself, at its next switch or tick.
  void flush() override;

  /// The references that these two return are valid until the next open_account().
  sched_account& account(WorkloadId id) { return accounts_[workload_index(id)]; }
  sched_latencies& latencies(WorkloadId id) { return latencies_[workload_index(id)]; }

 private:
  int flush_on(int cpu);

  CollectorContext context_;
  Skeleton<sched_bpf> program_;
  std::unique_ptr<SwitchHook> hook_;
  MappedArray<sched_account> accounts_;
  MappedArray<sched_latencies> latencies_;
  uint64_t lost_threads_ = 0;
};

}  // namespace cgmeter
