// The figures of a cgroup that come from its files or from BPF. Valid C and C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
// The figures of a set are fetched together. Times are in ns, and sizes in bytes.
enum figure_set {
  FIGURES_CPU_V2,         // all of cpu_figure
  FIGURES_CPU_TIME_V1,    // its first three
  FIGURES_THROTTLING_V1,  // the rest of it
  FIGURES_CPU_LIMITS,     // cpu_limit_figure
  FIGURES_MEMORY_LIMITS,  // memory_limit_figure
  FIGURES_MEMORY,         // memory_figure
  FIGURES_MEMORY_STAT,    // stat_figure
  FIGURES_STALLS,         // stall_figure
  FIGURES_REFUSED_FORKS,  // one, without those of the descendants
  FIGURES_TASKS,          // task_figure
  FIGURE_SETS
};

enum cpu_figure {
  CPU_USAGE,
  CPU_USER,
  CPU_SYSTEM,
  CPU_PERIODS,
  CPU_THROTTLED_PERIODS,
  CPU_THROTTLED,
  CPU_BURSTS,
  CPU_BURST,
  CPU_USER_SHOWN,  // from BPF only, whose user and system times are unscaled: see split_cpu_time()
  CPU_SYSTEM_SHOWN,
};

enum cpu_limit_figure {
  CPU_QUOTA_US,  // absent without a quota
  CPU_PERIOD_US,
  CPU_WEIGHT,  // on v1, the shares
};

// Each is 0 without a limit.
enum memory_limit_figure {
  LIMIT_MEMORY,
  LIMIT_SWAP,  // on v1, with the memory
  LIMIT_LOW,   // on v1, the soft limit
  LIMIT_MIN,   // v2
};

enum memory_figure {
  MEMORY_USAGE,
  MEMORY_PEAK,
  MEMORY_KERNEL,    // v1
  MEMORY_FAILURES,  // v1
  MEMORY_SWAP,      // v2, as are the rest
  MEMORY_EVENTS_HIGH,
  MEMORY_EVENTS_MAX,
};

// From memory.stat, with the descendants unless the name says otherwise.
enum stat_figure {
  STAT_CACHE,
  STAT_RSS,
  STAT_INACTIVE_FILE,
  STAT_ACTIVE_FILE,
  STAT_RECLAIMABLE_SLAB,
  STAT_UNEVICTABLE,
  STAT_ACTIVE_ANON,
  STAT_INACTIVE_ANON,
  STAT_MAPPED,
  STAT_DIRTY,
  STAT_WRITEBACK,
  STAT_SCANNED,
  STAT_STOLEN,
  STAT_REFAULT_FILE,
  STAT_REFAULT_ANON,
  STAT_SWAP,
  STAT_KERNEL,
  STAT_OWN_FAULTS,  // v2 has no such figures, and repeats the two below
  STAT_OWN_MAJOR_FAULTS,
  STAT_FAULTS,
  STAT_MAJOR_FAULTS,
  MOST_FIGURES
};

enum stall_figure { STALL_MEMORY_SOME, STALL_MEMORY_FULL, STALL_IO_SOME, STALL_IO_FULL };

enum task_figure { TASKS_SLEEPING, TASKS_RUNNING, TASKS_STOPPED, TASKS_UNINTERRUPTIBLE };

#define FIGURE_ABSENT (~0ULL)
#define LARGEST_MEMORY_LIMIT (1ULL << 62)  // "no limit" is nearly 2^63

// The hierarchy that a cgroup's ID belongs to: v2, or else that of a v1 controller.
enum figure_hierarchy { IN_V2, IN_CPU, IN_CPUACCT, IN_MEMORY, IN_PIDS };

struct cgroup_figures {
  __u64 id;
  __u64 values[MOST_FIGURES];
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
