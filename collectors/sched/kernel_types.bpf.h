// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The kernel's fields that sched.bpf.c uses. libbpf finds their offsets by name in the running
// kernel's BTF.
#pragma once

#include <linux/bpf.h>
// These need the types of <linux/bpf.h>.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
typedef struct {
  __s64 counter;
} atomic64_t;
struct list_head {
  struct list_head* next;
};
struct kernfs_node {
  __u64 id;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
};
struct css_set {
  struct cgroup* dfl_cgrp;
  struct cgroup_subsys_state* subsys[1];
};

struct hrtimer {
  void* function;
  __u8 is_soft;
};
struct cfs_bandwidth {
  struct hrtimer period_timer, slack_timer;
  struct list_head throttled_cfs_rq;
};
struct task_group {
  struct cgroup_subsys_state css;
  struct cfs_bandwidth cfs_bandwidth;
};
struct rq {
  __u64 clock;
  int cpu;
  unsigned nr_running, core_enabled;
  struct list_head cfs_tasks;
};
struct cfs_rq {
  struct rq* rq;
  struct task_group* tg;
  int runtime_enabled, throttled, throttle_count;
  __u64 throttled_clock;
  struct list_head throttled_list;
  struct list_head throttled_limbo_list;  // since 6.18
};
struct sched_entity {
  struct sched_entity* parent;
  struct cfs_rq* cfs_rq;
  struct list_head group_node;
  unsigned char sched_delayed;  // since 6.12
};
struct sched_info {
  unsigned long pcount;
  __u64 run_delay, last_arrival, last_queued;
};
struct task_struct {
  int pid, prio;
  __u8 is_blocked;  // with proxy execution, a task that is blocked on a mutex stays queued
  unsigned on_rq;   // its size varies
  __u64 start_time;
  struct css_set* cgroups;
  struct task_group* sched_task_group;
  struct sched_entity se;
  struct sched_info sched_info;
  _Bool throttled;                 // since 6.18
  struct list_head throttle_node;  // likewise
};

struct page_counter {
  atomic64_t usage;
};
struct memcg_vmstats {
  long state[3], state_pending[3];
};
struct memcg_vmstats_percpu {
  long state[3], state_prev[3];
};
struct mem_cgroup {
  struct cgroup_subsys_state css;
  struct page_counter memory;
  struct memcg_vmstats* vmstats;
  struct memcg_vmstats_percpu* vmstats_percpu;
};
struct mem_cgroup___before_6_1 {
  struct memcg_vmstats vmstats;
};
struct mem_cgroup___before_5_13 {
  atomic64_t vmstats[3];
};
#pragma clang attribute pop

enum cgroup_subsys_id { cpu_cgrp_id, cpuacct_cgrp_id, memory_cgrp_id, perf_event_cgrp_id };
enum { TASK_ON_RQ_QUEUED = 1, TASK_ON_RQ_MIGRATING = 2, MAX_RT_PRIO = 100 };

#define OFFSET_OF(type, field) \
  __builtin_preserve_field_info(((type*)0)->field, BPF_FIELD_BYTE_OFFSET)

// A css_set's state for a controller, or null. Each controller's struct begins with that state.
#define STATE_IN(set, controller)                                              \
  (bpf_core_enum_value_exists(enum cgroup_subsys_id, controller)               \
       ? state_in(set, bpf_core_enum_value(enum cgroup_subsys_id, controller)) \
       : 0)

static __always_inline struct cgroup_subsys_state* state_in(struct css_set* set, __u32 controller) {
  struct cgroup_subsys_state** states = set->subsys;
  struct cgroup_subsys_state* state = 0;
  bpf_probe_read_kernel(&state, sizeof state, states + controller);
  return state;
}

static __always_inline __u64 next_in_list(__u64 node) {
  const struct list_head* head = (void*)node;
  return (__u64)BPF_CORE_READ(head, next);
}
