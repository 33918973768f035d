// The maps' layouts, for both blocking.bpf.c and its loader.
#pragma once

#include <linux/types.h>

#include "collectors/bpf/culprit_table.h"
#include "collectors/bpf/sets.h"

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
// In the order of BlockedCause.
enum blocked_cause {
  BLOCKED_IO,
  BLOCKED_RECLAIM,
  BLOCKED_MEMORY_HIGH,
  BLOCKED_DIRTY_PAGES,
  BLOCKED_KERNEL,
  BLOCKED_STOPPED,
  BLOCKED_CAUSES
};

// What a neighbour can do to a workload. The amounts are ns of BLOCKED_IO, evicted bytes, and ns
// of its requests' latency.
enum harm { HARM_IO_WAIT, HARM_EVICTION, HARM_REQUEST_DELAY, HARMS };

enum disk_operation { DISK_READ, DISK_WRITE, DISK_FLUSH, DISK_OPERATIONS };

enum {
  IO_WAIT_UNIT_BITS = 7,  // the units of the culprit tables
  EVICTION_UNIT_BITS = 12,
  DISKS_OF_WORKLOAD = 4,  // requests to any further disk are not timed
  VICTIM_SET_BITS = 8,
};

// A workload's finished requests to one disk.
struct disk_use {
  __u32 device;  // the kernel's dev_t; 0 if unused
  __u32 padding;
  __u64 latency[DISK_FLUSH];  // ns, summed over the reads and over the writes
};

// One workload's totals, shared by all CPUs and mapped into user space.
struct blocking_account {
  __u32 workload_id;  // 0 while the account is being cleared
  // The disk and the disk_operation of the workload's latest request, which a thread that wakes
  // from a wait for I/O is taken to have waited for.
  __u32 latest_device, latest_operation;
  // That request's latency in µs, if an I/O limit may have held the request back first. Else 0.
  __u32 limited_latency;
  __u64 blocked[BLOCKED_CAUSES];  // ns
  __u64 reclaim_on_cpu;           // the part of BLOCKED_RECLAIM that is also CPU time
  __u64 harms[HARMS];
  // Of the requests to all disks:
  __u64 requests, latency, bytes[DISK_FLUSH];
  __u64 cached_bytes;  // the part of the written bytes that came from the page cache
  struct disk_use disks[DISKS_OF_WORKLOAD];
};

// The culprits of one harm to one workload. Few workloads are harmed, so these are a pool of sets.
struct victim {
  __u64 key;  // see victim_key()
  struct culprit_table culprits;
};

static inline __attribute__((always_inline)) __u64 victim_key(__u64 workload_id, __u64 harm) {
  return workload_id * HARMS + harm;
}

// The argument and the result of settle(), one run of which visits a bounded number of threads.
enum settle_stage { SETTLE_BEGINS, SETTLE_GOES_ON, SETTLE_LOST_PLACE, SETTLE_IS_DONE };
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
