// What removals.bpf.c reports about a removed cgroup. Valid C and C++.
#pragma once

#include <linux/types.h>

#include "collectors/bpf/hierarchy_id.h"
#include "collectors/stats/figures/figure_sets.h"

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum { REMOVAL_MAX_DEVICES = 16 };
enum {
  REMOVAL_HAS_CPU_TIME = 1,
  REMOVAL_HAS_QUOTA = 2,
  REMOVAL_HAS_MEMORY = 4,
  REMOVAL_HAS_PIDS = 8,
  REMOVAL_HAS_MORE_DEVICES = 16,  // the cgroup had more than REMOVAL_MAX_DEVICES disks
};

struct raw_io {
  __u64 read_bytes, written_bytes, reads, writes;
};

// The kernel counts CPU time and I/O per CPU. It flushes those counts, first into the cgroup's
// total and then into the ancestors' totals, only when someone reads a file. So a record has two
// sums of each counter:
//
// - own: the sum over all CPUs for the cgroup's own tasks, without descendants. 0 on v1.
// - known: the same sum, plus the descendants' counts that the kernel has flushed so far.
struct removal_device {
  __u32 major_number;
  __u32 minor_number;
  __u64 disk_sequence;  // never reused, unlike the device's number
  struct raw_io own, known;
  __u64 sync_bytes, async_bytes, discarded_bytes;  // on v1
};

// Only the first `device_count` devices are sent.
struct removal_record {
  __u64 id;
  __u64 parent_id;
  __u16 hierarchy;  // a hierarchy_id
  __u16 flags;
  __u32 device_count;
  struct raw_cpu_time own_cpu, known_cpu;
  __u64 prev_utime;  // prev_cputime in ns: what cpu.stat or cpuacct.stat last showed
  __u64 prev_stime;
  // A throttling_figures in its C layout.
  __u64 throttling[sizeof(struct throttling_figures) / sizeof(figure_value)];
  __u64 memory_peak_pages;
  __u64 refused_forks;
  __u64 io_serial;  // the io css's serial_nr, which changes when io is enabled again
  __u64 parent_io_serial;
  struct removal_device devices[REMOVAL_MAX_DEVICES];
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
