// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: a cgroup's controllers and their counters.
#pragma once

#include <linux/bpf.h>
// These need the types of <linux/bpf.h>.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

// Only the fields that are used. libbpf finds their offsets by name in the running kernel's BTF.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
typedef struct {
  __s64 counter;
} atomic64_t;
struct list_head {
  struct list_head* next;
};
struct task_cputime {
  __u64 stime, utime, sum_exec_runtime;
};
struct cgroup_base_stat {
  struct task_cputime cputime;
};
struct cgroup_rstat_base_cpu {
  struct cgroup_base_stat bstat, last_bstat;
};
struct cgroup_rstat_cpu {
  struct cgroup_base_stat bstat, last_bstat;
};
struct prev_cputime {
  __u64 utime, stime;
};
struct kernfs_node {
  __u64 id;
  void* priv;
};
struct cgroup_root {
  struct kernfs_root* kf_root;
  int hierarchy_id;
  unsigned flags;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
  __u64 serial_nr;
  unsigned flags;
};
// libbpf matches an array only with one of as many dimensions. Whether the kernel's BTF has both
// of an array's dimensions, or one as long as their product, depends on the tool that made it.
struct psi_group {
  __u64 total[1];
};
struct psi_group___two_dimensions {
  __u64 total[1][1];
};
struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
  struct cgroup_root* root;
  struct cgroup_subsys_state* subsys[1];
  struct list_head cset_links;
  struct cgroup_rstat_base_cpu* rstat_base_cpu;
  struct cgroup_base_stat bstat;
  struct prev_cputime prev_cputime;
  struct psi_group* psi;
};
struct cgroup___before_6_16 {
  struct cgroup_rstat_cpu* rstat_cpu;
};
struct cgroup___before_6_0 {
  struct psi_group psi;
};
struct cfs_bandwidth {
  __s64 period;
  __u64 quota, throttled_time, burst_time;
  int nr_periods, nr_throttled, nr_burst;
};
struct task_group {
  struct cfs_bandwidth cfs_bandwidth;
  unsigned long shares;
  int idle;
};
struct page_counter {
  atomic64_t usage;
  unsigned long watermark, failcnt, min, low, max;
};
struct memcg_vmstats {
  unsigned long events[1], events_local[1];
};
struct mem_cgroup {
  struct cgroup_subsys_state css;
  struct page_counter memory, swap, memsw, kmem;
  struct memcg_vmstats* vmstats;
  atomic64_t memory_events[1];
  unsigned long soft_limit;
};
struct kernel_cpustat {
  __u64 cpustat[1];
};
struct cpuacct {
  __u64* cpuusage;
  struct kernel_cpustat* cpustat;
};
struct cpuacct_usage {  // what `cpuusage` points to before Linux 5.17
  __u64 usages[1];
};
struct pids_cgroup {
  atomic64_t events_local[2];
};
struct pids_cgroup___before_6_11 {
  atomic64_t events_limit;
};
#pragma clang attribute pop
enum cgroup_subsys_id { cpu_cgrp_id, cpuacct_cgrp_id, io_cgrp_id, memory_cgrp_id, pids_cgrp_id };
enum cpu_usage_stat { CPUTIME_USER, CPUTIME_NICE, CPUTIME_SYSTEM, CPUTIME_SOFTIRQ, CPUTIME_IRQ };

enum {
  CSS_HAS_FILES = 1 << 3,  // CSS_VISIBLE, whose enum has no name to relocate it by
  MOUNTED_WITH_PIDS_LOCALEVENTS = 1 << 20,
};

#define OFFSET_OF(type, field) \
  __builtin_preserve_field_info(((type*)0)->field, BPF_FIELD_BYTE_OFFSET)

// The state for a controller of a cgroup or a css_set, or null. Each controller's struct begins
// with that state.
#define STATE_OF(holder, controller)                                                              \
  (bpf_core_enum_value_exists(enum cgroup_subsys_id, controller)                                  \
       ? (void*)word_at((holder)->subsys, bpf_core_enum_value(enum cgroup_subsys_id, controller)) \
       : 0)

static __always_inline __u64 word_at(const void* array, __u64 index) {
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof word, (const __u64*)array + index);
  return word;
}

static __always_inline void get_cpu_time(__u64* values, const struct cgroup_base_stat* stat) {
  values[0] = BPF_CORE_READ(stat, cputime.sum_exec_runtime);
  values[1] = BPF_CORE_READ(stat, cputime.utime);
  values[2] = BPF_CORE_READ(stat, cputime.stime);
}

// Adds a v1 cgroup's usage, user and system time on the CPU that has this per-CPU offset.
static __always_inline void add_cpuacct(__u64* values, const struct cpuacct* accounts,
                                        __u64 offset) {
  if (!bpf_core_field_exists(accounts->cpuusage)) return;
  const void* usage = (void*)BPF_CORE_READ(accounts, cpuusage) + offset;
  const struct kernel_cpustat* ticks = (void*)BPF_CORE_READ(accounts, cpustat) + offset;
  __u64 times[CPUTIME_IRQ + 1] = {};
  bpf_probe_read_kernel(times, sizeof times, ticks->cpustat);
  values[0] += word_at(usage, 0);
  if (bpf_core_type_exists(struct cpuacct_usage)) values[0] += word_at(usage, 1);
  values[1] += times[CPUTIME_USER] + times[CPUTIME_NICE];
  values[2] += times[CPUTIME_SYSTEM] + times[CPUTIME_SOFTIRQ] + times[CPUTIME_IRQ];
}

// In the order of cpu.stat. Before Linux 5.16 the last two stay as they are.
static __always_inline void get_throttling(__u64* values, const struct task_group* group) {
  values[0] = BPF_CORE_READ(group, cfs_bandwidth.nr_periods);
  values[1] = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
  values[2] = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
  if (!bpf_core_field_exists(group->cfs_bandwidth.nr_burst)) return;
  values[3] = BPF_CORE_READ(group, cfs_bandwidth.nr_burst);
  values[4] = BPF_CORE_READ(group, cfs_bandwidth.burst_time);
}

// As "max" in pids.events.local, or in pids.events where there is no such file.
static __always_inline __u64 refused_forks_of(const struct cgroup* cgroup,
                                              const struct pids_cgroup* pids) {
  if (!bpf_core_field_exists(pids->events_local)) {
    const struct pids_cgroup___before_6_11* older = (void*)pids;
    return BPF_CORE_READ(older, events_limit.counter);
  }
  // The first counts by whose limit refused, the second by whose task forked.
  const struct cgroup_root* root = BPF_CORE_READ(cgroup, root);
  return word_at(pids->events_local,
                 BPF_CORE_READ(root, hierarchy_id) != 0 ||
                     BPF_CORE_READ(root, flags) & MOUNTED_WITH_PIDS_LOCALEVENTS);
}
