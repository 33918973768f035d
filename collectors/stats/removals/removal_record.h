// What removals.bpf.c reports about a removed cgroup. Valid C and C++.
#pragma once

#include <linux/types.h>

#include "collectors/stats/figures/figure_sets.h"

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum { REMOVAL_MAX_DEVICES = 16 };
enum {
  REMOVAL_HAS_CPU_TIME = 1,
  REMOVAL_HAS_QUOTA = 2,
  REMOVAL_HAS_MEMORY = 4,
  REMOVAL_HAS_PIDS = 8,
  REMOVAL_HAS_MORE_DEVICES = 16,  // than fit the record
};

// Each hierarchy numbers its cgroups by itself. A v1 hierarchy is known by the first of these
// controllers that it has.
enum removal_hierarchy {
  REMOVED_FROM_V2,
  REMOVED_FROM_CPUACCT,
  REMOVED_FROM_CPU,
  REMOVED_FROM_MEMORY,
  REMOVED_FROM_PIDS,
  REMOVED_FROM_BLKIO,
  REMOVAL_HIERARCHIES
};

struct raw_io {
  __u64 read_bytes, written_bytes, reads, writes;
};

// The kernel counts CPU time and I/O for each CPU, and adds the counts up, first over the CPUs and
// then into the ancestors, only when someone reads a file. So a record has two sums of each:
//
// own    over the CPUs, for the cgroup's own tasks alone; 0 on v1
// known  with as much of the descendants' counts as the kernel has added up so far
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
  __u16 hierarchy;  // a removal_hierarchy
  __u16 flags;
  __u32 device_count;
  struct raw_cpu_time own_cpu, known_cpu;
  __u64 user_shown;  // ns, as cpu.stat or cpuacct.stat last had it
  __u64 system_shown;
  __u64 throttling[sizeof(struct throttling_figures) / sizeof(figure_value)];  // that struct in C
  __u64 memory_peak_pages;
  __u64 refused_forks;
  __u64 io_serial;  // changes when the io controller is enabled anew
  __u64 parent_io_serial;
  struct removal_device devices[REMOVAL_MAX_DEVICES];
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
