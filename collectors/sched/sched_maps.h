// The maps' layouts, for both sched.bpf.c and its loader.
#pragma once

#include <linux/types.h>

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

// A ticket names a workload: its index in `accounts`, and above that a generation from 1 to 255,
// which changes when the index is reused. A *party* is a ticket, or else a wait_cause.
enum { TICKET_INDEX_BITS = 16, TICKET_BITS = 24 };

// A workload is looked for in up to this many hierarchies, in the order of these controllers.
enum sched_source {
  SOURCE_CPUACCT,
  SOURCE_CPU,
  SOURCE_MEMORY,
  SOURCE_PERF_EVENT,
  SOURCE_UNIFIED,
  SOURCES
};

struct workload_key {
  __u64 cgroup_id;
  __u64 source;
};

enum {
  CULPRITS = 16,
  CULPRIT_UNIT_BITS = 7,  // a culprit's time is in units of 128 ns
  LATENCY_BINS = 128,

  // A ring has a cell for each of the latest steps of CLOCK_MONOTONIC. The cell holds the step's
  // number above its value, so that nobody has to clear it.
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
  __u32 ticket;            // 0 while it is closed
  __u32 inactive_pages;    // of the page cache, at memory_read_at
  __u64 memory_cgroup_id;  // 0 if it has no memory controller
  __u64 memory_read_at;
  __u64 memory_child, memory_child_changed_at;  // the memory cgroup in it that ran last
  __u64 waits[WAIT_CAUSES];                     // ns
  __u64 caused;                                 // ns
  // A Space-Saving summary of waits[WAIT_NEIGHBOR] since user space last emptied it. An entry has
  // a time above a ticket. It ranks by that time and its head start, which is the rank of the entry
  // that it replaced. So a time is never too high, and whoever caused a sixteenth is there.
  __u64 culprits[CULPRITS];
  __u64 head_starts[CULPRITS];
  __u64 runs[RING_CELLS];          // µs on a CPU
  __u64 loads[RING_CELLS];         // µs on a CPU or waiting for one
  __u64 cpu_peaks[RING_CELLS];     // the most µs in RUN_STEPS_IN_PEAK adjacent runs
  __u64 memory_peaks[RING_CELLS];  // pages
};

struct sched_latencies {
  __u64 sum;  // ns
  __u64 bins[LATENCY_BINS];
};

// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
