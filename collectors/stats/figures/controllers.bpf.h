// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: the counters that both figures.bpf.c and removals.bpf.c read.
#pragma once

#include "collectors/bpf/common.bpf.h"
#include "collectors/stats/figures/figure_sets.h"

static __always_inline struct raw_cpu_time cpu_time_in(const struct cgroup_base_stat* stat) {
  return (struct raw_cpu_time){.run = BPF_CORE_READ(stat, cputime.sum_exec_runtime),
                               .user = BPF_CORE_READ(stat, cputime.utime),
                               .system = BPF_CORE_READ(stat, cputime.stime)};
}

// Adds a v1 cgroup's usage, user and system time on the CPU that has this per-CPU offset.
static __always_inline void add_cpuacct(struct raw_cpu_time* sum, const struct cpuacct* accounts,
                                        __u64 offset) {
  if (!bpf_core_field_exists(accounts->cpuusage)) return;
  const void* usage = (void*)BPF_CORE_READ(accounts, cpuusage) + offset;
  const struct kernel_cpustat* ticks = (void*)BPF_CORE_READ(accounts, cpustat) + offset;
  __u64 times[CPUTIME_IRQ + 1] = {};
  bpf_probe_read_kernel(times, sizeof times, ticks->cpustat);
  sum->run += word_at(usage, 0);
  if (bpf_core_type_exists(struct cpuacct_usage)) sum->run += word_at(usage, 1);
  sum->user += times[CPUTIME_USER] + times[CPUTIME_NICE];
  sum->system += times[CPUTIME_SYSTEM] + times[CPUTIME_SOFTIRQ] + times[CPUTIME_IRQ];
}

// Before Linux 5.16 the kernel has no burst counters, and `bursts` and `burst_time` are left
// unchanged.
static __always_inline void get_throttling(struct throttling_figures* out,
                                           const struct task_group* group) {
  out->periods = BPF_CORE_READ(group, cfs_bandwidth.nr_periods);
  out->throttled_periods = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
  out->throttled_time = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
  if (!bpf_core_field_exists(group->cfs_bandwidth.nr_burst)) return;
  out->bursts = BPF_CORE_READ(group, cfs_bandwidth.nr_burst);
  out->burst_time = BPF_CORE_READ(group, cfs_bandwidth.burst_time);
}

// The value of "max" in pids.events.local, or in pids.events on a kernel without the former file.
static __always_inline __u64 refused_forks_of(const struct cgroup* cgroup,
                                              const struct pids_cgroup* pids) {
  if (!bpf_core_field_exists(pids->events_local)) {
    const struct pids_cgroup___before_6_11* older = (void*)pids;
    return BPF_CORE_READ(older, events_limit.counter);
  }
  // events_local[0] counts the forks that this cgroup's limit refused, and events_local[1] the
  // refused forks of this cgroup's tasks. The file shows events_local[1] on v1 and with the mount
  // option pids_localevents, and events_local[0] otherwise.
  const struct cgroup_root* root = BPF_CORE_READ(cgroup, root);
  return word_at(pids->events_local, BPF_CORE_READ(root, hierarchy_id) != 0 ||
                                         BPF_CORE_READ(root, flags) & CGRP_ROOT_PIDS_LOCAL_EVENTS);
}
