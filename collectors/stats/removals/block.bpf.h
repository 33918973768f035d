// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: the block layer's types for a cgroup's I/O on each disk.
#pragma once

#include "collectors/stats/figures/controllers.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct hlist_node {
  struct hlist_node* next;
};
struct hlist_head {
  struct hlist_node* first;
};
struct device {
  __u32 devt;
};
struct backing_dev_info {
  struct device *dev, *owner;
};
struct gendisk {
  __u64 diskseq;
  struct backing_dev_info* bdi;
};
struct elevator_type {
  const char* elevator_name;
};
struct elevator_queue {
  struct elevator_type* type;
};
struct request_queue {
  struct gendisk* disk;
  struct elevator_queue* elevator;
  void* td;  // the throttler's data
};
struct request_queue___before_5_15 {
  int id;
  struct backing_dev_info* backing_dev_info;
};
struct blkg_iostat {
  __u64 bytes[3], ios[3];
};
struct blkg_iostat_set {
  struct blkg_iostat cur, last;
};
struct blkcg_gq {
  struct request_queue* q;
  struct hlist_node blkcg_node;
  struct blkg_iostat_set* iostat_cpu;
  struct blkg_iostat_set iostat;
  void* pd[1];
};
struct blkcg {
  struct cgroup_subsys_state css;
  struct hlist_head blkg_list;
};
struct percpu_counter {
  __s64 count;
  __s32* counters;
};
struct blkg_rwstat {
  struct percpu_counter cpu_cnt[1];
  atomic64_t aux_cnt[1];
};
struct throtl_grp {
  void* td;
  struct blkg_rwstat stat_bytes, stat_ios;
};
#pragma clang attribute pop

// The indexes in a blkg_rwstat.
enum { RWSTAT_READ, RWSTAT_WRITE, RWSTAT_SYNC, RWSTAT_ASYNC, RWSTAT_DISCARD };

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

// The throttler's part of a cgroup on one disk, or null. Policies get their indexes in the order in
// which they register, so the throttler's is found by the pointer that it shares with the queue.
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
