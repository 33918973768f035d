// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Samples the working set of a workload that is running: its usage less its inactive page cache.
#pragma once

#include "collectors/sched/accounts.bpf.h"

enum {
  INACTIVE_FILE = 2,  // in a memory cgroup's statistics, on every kernel
  // Finding the size of the inactive page cache takes a read for each CPU. So the shortest time
  // between two samples is the number of CPUs times one of the next two intervals.
  // SHORTEST_CACHE_INTERVAL_NS applies when the memory usage already suggests a new peak.
  CACHE_INTERVAL_NS = 1000 * 1000,
  SHORTEST_CACHE_INTERVAL_NS = 20 * 1000,
  LONGEST_INTERVAL_NS = 20 * 1000 * 1000,  // however many CPUs there are
};
#define LONGEST_UNFLUSHED_NS 2500000000LL

// The memcg's inactive file pages, as the kernel has summed them. Since Linux 5.13 the sum is
// updated by rstat flushes, and may be two seconds old.
static __always_inline __s64 flushed_inactive_pages(const struct mem_cgroup* memory) {
  const struct mem_cgroup___before_5_13* oldest = (void*)memory;
  if (bpf_core_field_exists(oldest->vmstats[INACTIVE_FILE].counter))
    return BPF_CORE_READ(oldest, vmstats[INACTIVE_FILE].counter);
  const struct mem_cgroup___before_6_1* older = (void*)memory;
  const struct memcg_vmstats* stats =
      bpf_core_field_exists(memory->vmstats) ? BPF_CORE_READ(memory, vmstats) : &older->vmstats;
  return BPF_CORE_READ(stats, state[INACTIVE_FILE]) +
         BPF_CORE_READ(stats, state_pending[INACTIVE_FILE]);
}

// One CPU's change in inactive file pages that the kernel has not yet flushed into the memcg's sum.
// Without these pages, reading a file would look like a peak of the working set.
GLOBAL unflushed_inactive_pages(__u64 percpu, __u32 cpu) {
  const struct cpu_state* state = state_of(cpu);
  if (!state || !state->percpu_offset) return 0;
  const struct memcg_vmstats_percpu* stats = (void*)(percpu + state->percpu_offset);
  if (!bpf_core_field_exists(stats->state_prev)) return 0;
  return BPF_CORE_READ(stats, state[INACTIVE_FILE]) -
         BPF_CORE_READ(stats, state_prev[INACTIVE_FILE]);
}

// Looks for the memcg with the cgroup ID `id`, among the mem_cgroup at `address` and its ancestors.
// Returns whether it was found, and if so leaves its address in cpu_state.workload_memcg.
GLOBAL find_memory_ancestor(__u64 address, __u64 id) {
  struct cpu_state* state = this_cpu();
  const struct cgroup_subsys_state* css = (void*)address;  // a mem_cgroup's first member
  for (int level = 0; state && css && level < MAX_DEPTH; ++level) {
    state->workload_memcg = (__u64)css;
    if (BPF_CORE_READ(css, cgroup, kn, id) == id) return 1;
    css = BPF_CORE_READ(css, parent);
  }
  return 0;
}

// Samples the working set of `workload_id`, which must be the current task's workload. `time` is
// CLOCK_MONOTONIC, in ns.
GLOBAL sample_memory(__u32 workload_id, __u64 time) {
  struct sched_account* account = account_of(workload_id);
  const struct task_struct* task = (void*)bpf_get_current_task();
  const struct mem_cgroup* own = 0;
  if (!peak_step_ns || !bpf_core_field_exists(own->memory)) return 0;
  if (!account || !account->memory_cgroup_id) return 0;
  own = (void*)CSS_OF(BPF_CORE_READ(task, cgroups), memory_cgrp_id);
  const struct cpu_state* state = this_cpu();
  if (!state || !find_memory_ancestor((__u64)own, account->memory_cgroup_id)) return 0;
  const struct mem_cgroup* top = (void*)state->workload_memcg;
  // The sums below include the unflushed pages of only the current task's memcg. New page cache in
  // another memcg of the workload would look like a peak. So after a change of memcg, take no
  // sample until the kernel has flushed.
  const __u64 child = BPF_CORE_READ(own, css.cgroup, kn, id);
  if (account->last_memcg_id != child) {
    if (account->last_memcg_id) account->last_memcg_changed_at = time;
    account->last_memcg_id = child;
  }
  if ((__s64)(time - account->last_memcg_changed_at) < LONGEST_UNFLUSHED_NS) return 0;

  const __u64 step = time / peak_step_ns;
  const __u64 cell = account->memory_peaks[step % RING_CELLS];
  const __s64 peak = cell >> PEAK_VALUE_BITS == step ? (__u32)cell : 0;
  const __s64 usage = BPF_CORE_READ(top, memory.usage.counter);
  const _Bool seems_higher = usage - account->inactive_pages > peak + peak / 128;
  const __s64 interval =
      smaller((__u64)cpu_count * (seems_higher ? SHORTEST_CACHE_INTERVAL_NS : CACHE_INTERVAL_NS),
              LONGEST_INTERVAL_NS);
  if (usage <= peak || (__s64)(time - account->memory_read_at) < interval) return 0;
  account->memory_read_at = time;

  const __s64 flushed = flushed_inactive_pages(top);
  const __u64 percpu = (__u64)BPF_CORE_READ(own, vmstats_percpu);
  __s64 inactive = flushed;
  for (__u32 cpu = 0; cpu < cpu_count; ++cpu) inactive += unflushed_inactive_pages(percpu, cpu);
  // A concurrent flush has moved per-CPU counts into the sum.
  if (flushed_inactive_pages(top) != flushed) return 0;
  if (inactive < 0) inactive = 0;
  account->inactive_pages = inactive;
  const __s64 working_set = smaller(usage, BPF_CORE_READ(top, memory.usage.counter)) - inactive;
  if (working_set > 0) raise_peak(account->memory_peaks, time, working_set);
  return 0;
}
