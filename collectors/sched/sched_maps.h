// The maps' layouts, for both sched.bpf.c and its loader.
#pragma once

#include <linux/types.h>

#include "collectors/bpf/culprit_table.h"

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
// In the order of WaitCause.
enum wait_cause {
  WAIT_OWN_LIMIT,
  WAIT_PARENT_LIMIT,
  WAIT_SELF,
  WAIT_NEIGHBOR,
  WAIT_SYSTEM,
  WAIT_IDLE,
  WAIT_UNKNOWN,
  WAIT_CAUSES
};

// A workload's other totals of thread time, besides the waits by cause.
enum sched_time {
  TIME_STOLEN,             // steal time while the workload was on a CPU
  TIME_IN_INTERRUPTS,      // IRQ and softirq time while the workload was on a CPU
  TIME_LOW_PRIORITY_WAIT,  // run queue waits of threads with nice >= 10 or SCHED_IDLE
  TIME_IN_REAL_TIME,       // run time with a real-time or deadline policy
  SCHED_TIMES
};

enum {
  CULPRIT_UNIT_BITS = 7,  // a culprit's time is in units of 128 ns
  LATENCY_BINS = 128,
  MAX_LRUVECS = 40,  // the memory of a workload with more lruvecs is not sampled

  // The arrays of *_CELLS in sched_account are rings. Each divides CLOCK_MONOTONIC into steps of
  // a fixed length, and has a cell for each of the latest steps. A cell has the step's number in
  // its high bits and the value in its low *_VALUE_BITS, so a stale cell needs no clearing.
  RING_CELLS = 16,
  RUN_STEP_NS = 10 * 1000 * 1000,
  RUN_STEPS_IN_PEAK = 10,
  RUN_VALUE_BITS = 28,
  DEMAND_STEP_NS = RUN_STEP_NS * RUN_STEPS_IN_PEAK,
  LOAD_STEP_NS = 2 * 1000 * 1000 * 1000,
  LOAD_VALUE_BITS = 36,
  PEAK_STEPS_IN_WINDOW = 12,
  PEAK_CELLS = PEAK_STEPS_IN_WINDOW + 1,
  PEAK_VALUE_BITS = 32,
};

// The argument and the return value of flush_cpu(). One run does a bounded amount of work, so user
// space passes each returned stage to the next run until it gets FLUSH_IS_DONE.
enum flush_stage { FLUSH_BEGINS, FLUSH_SWEEPS, FLUSH_EMPTIES_BUFFER, FLUSH_IS_DONE };

// One workload's totals, shared by all CPUs and mapped into user space.
struct sched_account {
  __u32 workload_id;              // 0 while the account is being cleared
  __u64 memory_cgroup_id;         // 0 without a memory controller
  __u64 waits[WAIT_CAUSES];       // ns
  __u64 times[SCHED_TIMES];       // ns
  __u64 caused;                   // ns that other workloads waited behind this one
  struct culprit_table culprits;  // the workloads that this workload waited behind
  // The rings of peaks must not be last in the struct: to the verifier, raise_peak() may index them
  // up to RING_CELLS.
  __u64 cpu_peaks[PEAK_CELLS];     // the highest sum of RUN_STEPS_IN_PEAK adjacent `runs`
  __u64 demand_peaks[PEAK_CELLS];  // the highest cell of `demands`
  __u64 memory_peaks[PEAK_CELLS];  // pages
  __u64 runs[RING_CELLS];          // µs on a CPU
  __u64 loads[RING_CELLS];         // µs on a CPU or waiting for one
  // µs on a CPU or throttled on one, in steps of DEMAND_STEP_NS. Throttled time is known only once
  // the throttling ends, which is too late for the shorter steps of `runs`.
  __u64 demands[RING_CELLS];
};

struct sched_latencies {
  __u64 sum;  // ns
  __u64 bins[LATENCY_BINS];
};

// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
