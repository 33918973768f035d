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

enum {
  CULPRIT_UNIT_BITS = 7,  // a culprit's time is in units of 128 ns
  LATENCY_BINS = 128,

  // A ring has a cell for each of the latest steps of CLOCK_MONOTONIC. A cell has the step's
  // number in its high bits and the value in its low bits, so a stale cell needs no clearing.
  RING_CELLS = 16,
  RUN_STEP_NS = 10 * 1000 * 1000,
  RUN_STEPS_IN_PEAK = 10,
  RUN_VALUE_BITS = 28,
  LOAD_STEP_NS = 2 * 1000 * 1000 * 1000,
  LOAD_VALUE_BITS = 36,
  PEAK_STEPS_IN_WINDOW = 12,
  PEAK_VALUE_BITS = 32,
};

// One workload's totals, shared by all CPUs and mapped into user space.
struct sched_account {
  __u32 workload_id;       // 0 while the account is being cleared
  __u32 inactive_pages;    // of the page cache, at memory_read_at
  __u64 memory_cgroup_id;  // 0 without a memory controller
  __u64 memory_read_at;
  __u64 memory_child, memory_child_changed_at;  // the workload's memory cgroup that ran last
  __u64 waits[WAIT_CAUSES];                     // ns
  __u64 caused;                                 // ns that other workloads waited behind this one
  struct culprit_table culprits;                // behind whom the workload waited
  __u64 runs[RING_CELLS];                       // µs on a CPU
  __u64 loads[RING_CELLS];                      // µs on a CPU or waiting for one
  __u64 cpu_peaks[RING_CELLS];                  // the most µs in RUN_STEPS_IN_PEAK adjacent runs
  __u64 memory_peaks[RING_CELLS];               // pages
};

struct sched_latencies {
  __u64 sum;  // ns
  __u64 bins[LATENCY_BINS];
};

// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
