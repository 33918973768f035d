// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: a disk's identity, and a cgroup's blk-throttle state for the disk.
#pragma once

#include "collectors/bpf/common.bpf.h"

static __always_inline const struct backing_dev_info* bdi_of(const struct request_queue* queue) {
  const struct request_queue___before_5_15* older = (void*)queue;
  return bpf_core_field_exists(older->backing_dev_info) ? BPF_CORE_READ(older, backing_dev_info)
                                                        : BPF_CORE_READ(queue, disk, bdi);
}

static __always_inline __u64 disk_sequence_of(const struct request_queue* queue) {
  const struct request_queue___before_5_15* older = (void*)queue;
  const struct gendisk* disk = 0;
  return bpf_core_field_exists(disk->diskseq) ? BPF_CORE_READ(queue, disk, diskseq)
                                              : BPF_CORE_READ(older, id);
}

static __always_inline int is_scheduled_by_bfq(const struct request_queue* queue) {
  char name[4] = {};
  bpf_probe_read_kernel(name, sizeof name, BPF_CORE_READ(queue, elevator, type, elevator_name));
  return name[0] == 'b' && name[1] == 'f' && name[2] == 'q' && name[3] == '\0';
}

enum { MINOR_BITS = 20 };  // of the kernel's dev_t

// The blk-throttle policy data of one cgroup on one disk, or null. blkcg policies get their indexes
// in pd[] in the order in which they register, so the index is not fixed. The right entry is the
// one whose `td` pointer equals the request queue's.
static __always_inline const struct throtl_grp* throttler_of(const struct blkcg_gq* group) {
  enum { MAX_POLICIES = 6 };
  const struct throtl_grp* policy = 0;
  if (!bpf_core_field_exists(policy->td)) return 0;
  const void* data = BPF_CORE_READ(group, q, td);
  for (int i = 0; data && i < MAX_POLICIES; ++i) {
    policy = (void*)word_at(group->pd, i);
    if (policy && BPF_CORE_READ(policy, td) == data) return policy;
  }
  return 0;
}
