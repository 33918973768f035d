// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Samples the working set of a workload that is running: its usage less its inactive page cache.
//
// inactive_file in memory.stat is aggregated from per-CPU counts, and may be two seconds old. The
// sizes of the LRU lists are exact, but are kept per lruvec (one memcg on one NUMA node). So a
// sample adds up the lruvecs of the workload's memcg and of all its descendants.
#pragma once

#include "collectors/sched/accounts.bpf.h"

// Rate limits for each CPU. After a sample, the CPU takes no other for PAUSE_PER_LRUVEC_NS times
// the number of lruvecs that it read. If the sample used up the run's budget (WORK_BUDGET), leaving
// none for a flush or a sweep, the CPU pauses for PAUSE_AFTER_LONG_WALK_NS instead.
enum { PAUSE_PER_LRUVEC_NS = 40 * 1000, PAUSE_AFTER_LONG_WALK_NS = 20 * 1000 * 1000 };

// The NUMA nodes that have memory. User space keeps these current.
__u32 numa_node_count, numa_nodes[MAX_LRUVECS];

// Adds one page count per zone to walk->inactive. The counts are `stride` words apart in the
// kernel's `array`.
static __always_inline void add_zones(struct memory_walk* walk, const __s64* array, __u32 stride) {
  const __u32 zones = smaller(bpf_core_enum_value(enum zone_type, __MAX_NR_ZONES), MAX_ZONES);
  bpf_probe_read_kernel(walk->sizes, ((zones - 1) * stride + 1) * sizeof(__s64), array);
  for (__u32 zone = 0; zone < MAX_ZONES && zone < zones; ++zone)
    walk->inactive += walk->sizes[zone * stride];
}

static __always_inline void add_inactive_list(struct memory_walk* walk,
                                              const struct mem_cgroup_per_node* node) {
  const struct mem_cgroup_per_node___unflattened* unflattened = (void*)node;
  const __s64* sizes = bpf_core_field_exists(node->lru_zone_size)
                           ? (void*)node->lru_zone_size
                           : (void*)unflattened->lru_zone_size;
  add_zones(walk, sizes + LRU_INACTIVE_FILE, NR_LRU_LISTS);
}

// MGLRU counts all but its two youngest generations as inactive. The classic LRU lists are empty
// while MGLRU is enabled, and the generations are empty while it is disabled, so both can be added.
static __always_inline void add_old_generations(struct memory_walk* walk,
                                                const struct mem_cgroup_per_node* node) {
  const struct mem_cgroup_per_node___unflattened* unflattened = (void*)node;
  if (!bpf_core_field_exists(node->lruvec.lrugen.max_seq)) return;
  const __s64* sizes = bpf_core_field_exists(node->lruvec.lrugen.nr_pages)
                           ? (void*)node->lruvec.lrugen.nr_pages
                           : (void*)unflattened->lruvec.lrugen.nr_pages;
  const __u64 youngest = BPF_CORE_READ(node, lruvec.lrugen.max_seq);
  for (__u64 age = MIN_NR_GENS; age < MAX_NR_GENS; ++age) {
    const __u64 row = (youngest - age) % MAX_NR_GENS * ANON_AND_FILE + LRU_GEN_FILE;
    add_zones(walk, sizes + row * bpf_core_enum_value(enum zone_type, __MAX_NR_ZONES), 1);
  }
}

// The css after `address` in a pre-order walk of `top` and its descendants, or 0 at the end. The
// lists are protected by RCU.
static __always_inline __u64 next_descendant(__u64 address, __u64 top) {
  const __u64 children = OFFSET_OF(struct cgroup_subsys_state, children);
  const __u64 sibling = OFFSET_OF(struct cgroup_subsys_state, sibling);
  __u64 node = next_in_list(address + children);
  for (int level = 0; level < MAX_DEPTH; ++level) {
    if (node != address + children) return node - sibling;
    if (address == top) return 0;
    const struct cgroup_subsys_state* css = (void*)address;
    node = next_in_list(address + sibling);
    address = (__u64)BPF_CORE_READ(css, parent);
  }
  return 0;
}

// Adds one lruvec's inactive file pages to cpu_state.memory_walk, and advances the walk. Returns
// whether more lruvecs remain.
GLOBAL add_next_lruvec(__u64 top) {
  struct cpu_state* state = this_cpu();
  const struct mem_cgroup* memory = 0;
  if (!state || !bpf_core_field_exists(memory->nodeinfo)) return 0;
  struct memory_walk* walk = &state->memory_walk;
  memory = (void*)walk->memcg;
  const __u64 index = walk->node;
  if (index >= MAX_LRUVECS) return 0;
  const struct mem_cgroup_per_node* node = (void*)word_at(memory->nodeinfo, numa_nodes[index]);
  add_inactive_list(walk, node);
  add_old_generations(walk, node);
  state->work += WORK_FOR_LRUVEC;
  state->memory_sample_due += PAUSE_PER_LRUVEC_NS;
  if (++walk->node < numa_node_count) return 1;
  walk->node = 0;
  walk->memcg = next_descendant(walk->memcg, top);
  return walk->memcg != 0;
}

// Searches the mem_cgroup at `address` and its ancestors for the memcg with the cgroup ID `id`, and
// starts cpu_state.memory_walk there. Returns whether that memcg was found.
GLOBAL start_memory_walk(__u64 address, __u64 id) {
  struct cpu_state* state = this_cpu();
  const struct cgroup_subsys_state* css = (void*)address;  // a mem_cgroup's first member
  for (int level = 0; state && css && level < MAX_DEPTH; ++level) {
    state->memory_walk.memcg = (__u64)css;
    state->memory_walk.inactive = state->memory_walk.node = 0;
    if (BPF_CORE_READ(css, cgroup, kn, id) == id) return 1;
    css = BPF_CORE_READ(css, parent);
  }
  return 0;
}

// Samples the working set of `workload_id`, which must be the current task's workload. `time` is
// CLOCK_MONOTONIC, in ns.
GLOBAL sample_memory(__u32 workload_id, __u64 time) {
  struct cpu_state* state = this_cpu();
  struct sched_account* account = account_of(workload_id);
  const struct task_struct* task = (void*)bpf_get_current_task();
  const struct mem_cgroup* top = 0;
  if (!peak_step_ns || !bpf_core_field_exists(top->memory)) return 0;
  if (!state || !account || !account->memory_cgroup_id) return 0;
  if (time < state->memory_sample_due || state->work >= WORK_BUDGET) return 0;
  const __u64 own = (__u64)CSS_OF(BPF_CORE_READ(task, cgroups), memory_cgrp_id);
  if (!start_memory_walk(own, account->memory_cgroup_id)) return 0;
  top = (void*)state->memory_walk.memcg;

  const __u64 step = time / peak_step_ns;
  const __u64 cell = account->memory_peaks[step % RING_CELLS];
  const __s64 usage = BPF_CORE_READ(top, memory.usage.counter);
  if (cell >> PEAK_VALUE_BITS == step && usage <= (__u32)cell) return 0;
  state->memory_sample_due = time;
  for (int i = 0; i < MAX_LRUVECS && add_next_lruvec((__u64)top); ++i) {
  }
  if (state->work >= WORK_BUDGET) state->memory_sample_due = time + PAUSE_AFTER_LONG_WALK_NS;
  if (state->memory_walk.memcg) return 0;
  const __s64 working_set =
      smaller(usage, BPF_CORE_READ(top, memory.usage.counter)) - state->memory_walk.inactive;
  if (working_set > 0) raise_peak(account->memory_peaks, time, working_set);
  return 0;
}
