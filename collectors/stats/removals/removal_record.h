// What removals.bpf.c reports about a removed cgroup. Valid C and C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum { REMOVAL_MAX_DEVICES = 16 };
enum {
  REMOVAL_HAS_CPU_TIME = 1,
  REMOVAL_HAS_QUOTA = 2,
  REMOVAL_HAS_BURSTS = 4,
  REMOVAL_HAS_MEMORY = 8,
  REMOVAL_HAS_PIDS = 16,
  REMOVAL_HAS_MORE_DEVICES = 32,  // than fit the record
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

// The kernel counts these for each CPU, and adds them up only when someone reads the file.
struct removal_sums {
  __u64 own[4];    // over the CPUs, for the cgroup's own tasks alone; 0 on v1
  __u64 known[4];  // with as much of its descendants' as has been added up
};

struct removal_device {
  __u32 major_number;
  __u32 minor_number;
  __u64 disk_sequence;     // unlike the number, it is never reused
  struct removal_sums io;  // bytes read and written, then requests to read and to write
  __u64 sync_bytes, async_bytes, discarded_bytes;  // on v1
};

// Only the first `device_count` devices are sent.
struct removal_record {
  __u64 id;
  __u64 parent_id;
  __u16 hierarchy;  // a removal_hierarchy
  __u16 flags;
  __u32 device_count;
  struct removal_sums cpu;  // ns: the exact run time, then user and system time by ticks
  __u64 user_shown;         // ns, as cpu.stat or cpuacct.stat last had it
  __u64 system_shown;
  __u64 throttling[5];  // periods, throttled periods, throttled ns, bursts, burst ns
  __u64 memory_peak_pages;
  __u64 refused_forks;
  __u64 io_serial;  // changes when the io controller is enabled anew
  __u64 parent_io_serial;
  struct removal_device devices[REMOVAL_MAX_DEVICES];
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
