// The statistics of a cgroup that can be read either from its files or by BPF. One such value, a
// counter, a gauge or a limit, is called a figure. Valid C and C++.
#pragma once

#include <linux/types.h>

#ifdef __cplusplus
#include <cstdint>
#include <optional>
#endif

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
// Each set is a struct with only figure_value members. So one definition serves both languages, and
// code that treats all figures alike can handle a set as an array. Times are in ns unless the name
// ends in _us, and sizes are in bytes.
#ifdef __cplusplus
using figure_value = std::optional<uint64_t>;
#else
typedef __u64 figure_value;  // FIGURE_ABSENT if unknown
#endif

// The figures of a set are fetched together.
enum figure_set {
  FIGURES_CPU_V2,         // cpu_figures
  FIGURES_CPU_TIME_V1,    // cpu_figures, with only `time`
  FIGURES_THROTTLING_V1,  // cpu_figures, with only `throttling`
  FIGURES_MEMORY,         // memory_figures
  FIGURES_MEMORY_STAT,    // memory_stat_figures
  FIGURES_STALLS,         // stall_figures
  FIGURES_REFUSED_FORKS,  // pids_figures
  FIGURES_TASKS,          // task_figures
  FIGURE_SETS
};

struct cpu_time_figures {
  figure_value usage, user, system;
  // The kernel's prev_cputime: the user and system time that the files last showed. Only BPF sets
  // these two. BPF reads unscaled `user` and `system` times, and split_cpu_time() needs these two
  // to scale them.
  figure_value prev_utime, prev_stime;
};

struct throttling_figures {
  figure_value periods, throttled_periods, throttled_time, bursts, burst_time;
};

struct cpu_figures {
  struct cpu_time_figures time;
  struct throttling_figures throttling;
};

struct memory_figures {
  figure_value usage, peak;
  figure_value kernel, failures;               // v1
  figure_value swap, events_high, events_max;  // v2
};

// From memory.stat. The values include the descendants, except for the own_* fields.
struct memory_stat_figures {
  figure_value cache, rss, mapped, dirty, writeback, swap, kernel;
  figure_value inactive_file, active_file, inactive_anon, active_anon, unevictable;
  figure_value reclaimable_slab, scanned, stolen, refault_file, refault_anon;
  figure_value faults, major_faults;
  // On v2, which has no such counts, copies of `faults` and `major_faults`.
  figure_value own_faults, own_major_faults;
};

struct stall_figures {
  figure_value memory_some, memory_full, io_some, io_full;
};

struct pids_figures {
  figure_value refused_forks;  // excludes the descendants' refused forks
};

struct task_figures {
  figure_value sleeping, running, stopped, uninterruptible;
};

enum { MAX_FIGURES = sizeof(struct memory_stat_figures) / sizeof(figure_value) };

// The kernel's CPU times before scaling, in ns: the exact run time, and the user and system time as
// sampled at timer ticks.
struct raw_cpu_time {
  __u64 run, user, system;
};

#define FIGURE_ABSENT (~0ULL)

struct cgroup_figures {
  __u64 id;
  __u64 values[MAX_FIGURES];  // one of the sets above
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
