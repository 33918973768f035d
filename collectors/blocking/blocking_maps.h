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

// The ways in which one workload (the culprit) can harm another (the victim). Amounts are in ns of
// the victim's BLOCKED_IO time, in bytes of the victim's page cache that were evicted, and in ns of
// the victim's request latency, respectively.
enum harm { HARM_IO_WAIT, HARM_EVICTION, HARM_REQUEST_DELAY, HARMS };

enum disk_operation { DISK_READ, DISK_WRITE, DISK_FLUSH, DISK_OPERATIONS };

enum {
  // The culprit tables store times in units of 128 ns, and evicted bytes in units of 4 KiB.
  IO_WAIT_UNIT_BITS = 7,
  EVICTION_UNIT_BITS = 12,
  DISKS_OF_WORKLOAD = 4,  // per-disk latency is kept only for a workload's first disks
  VICTIM_SET_BITS = 8,
};

// The latency of a workload's completed requests to one disk.
struct disk_use {
  __u32 device;  // the kernel's dev_t; 0 if unused
  __u32 padding;
  __u64 latency[DISK_FLUSH];  // ns, summed over the reads and over the writes
};

// One workload's totals, shared by all CPUs and mapped into user space.
struct blocking_account {
  __u32 workload_id;  // 0 while the account is being cleared
  // The dev_t and the disk_operation of the workload's latest request, as of the last flush of a
  // tally. When a thread wakes from iowait, the program assumes that the thread waited for this
  // disk and operation.
  __u32 latest_device, latest_operation;
  // If that request's blkg has a blk-throttle limit, the mean latency of the requests in the tally,
  // in µs. Otherwise 0. See blame_for_io_wait().
  __u32 throttled_latency_us;
  __u64 blocked[BLOCKED_CAUSES];  // ns
  __u64 reclaim_on_cpu;           // the part of BLOCKED_RECLAIM that is also CPU time
  __u64 harms[HARMS];
  // Totals over all disks: completed requests, their summed latency in ns, and the bytes read and
  // written.
  __u64 requests, latency, bytes[DISK_FLUSH];
  __u64 writeback_bytes;  // the part of the written bytes that came from the page cache
  struct disk_use disks[DISKS_OF_WORKLOAD];
};

// The culprit table for one kind of harm to one workload. Few workloads are harmed, so the tables
// are not part of each account, but share a set-associative map: see sets.h.
struct victim {
  __u64 key;  // see victim_key()
  struct culprit_table culprits;
};

static inline __attribute__((always_inline)) __u64 victim_key(__u64 workload_id, __u64 harm) {
  return workload_id * HARMS + harm;
}

// The argument and the return value of walk_threads(). One run visits a bounded number of threads,
// so user space passes each returned stage to the next run until it gets WALK_IS_DONE.
enum walk_stage { WALK_BEGINS, WALK_GOES_ON, WALK_LOST_PLACE, WALK_IS_DONE };
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
