// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Counts a cgroup's threads by state. The lists of tasks are protected by css_set_lock, which BPF
// can't take. So each step checks that the walk is still on the right list, and the count fails if
// a list has changed meanwhile.
#pragma once

#include "collectors/bpf/tasks.bpf.h"
#include "collectors/stats/figures/lookup.bpf.h"

enum progress { GOES_ON, COUNTED, FAILED };
// The program can't be preempted, so the walk is limited to STEPS_IN_BATCH * BATCHES steps. A
// cgroup with more threads than that is counted from its files.
enum { STEPS_IN_BATCH = 64, BATCHES = 64 };

static struct {
  __u64 cgroup, set;
  __u64 link_node, task_node;
  struct task_figures counts;
} walk;

// Counts the task under the state that /proc/PID/stat would report.
static __always_inline int count_task(const struct task_struct* task) {
  enum {
    STOPPED_OR_TRACED = 0xC,
    PARKED = 0x40,
    FROZEN_OR_ON_RT_LOCK = TASK_FROZEN | 0x1000,  // kernels show different state letters for these
  };
  const __u32 state = state_of_task(task, 0);
  if (state & FROZEN_OR_ON_RT_LOCK) return FAILED;
  if (BPF_CORE_READ(task, exit_state)) return GOES_ON;
  if (state & STOPPED_OR_TRACED) {
    ++walk.counts.stopped;
  } else if (state & (TASK_INTERRUPTIBLE | PARKED | TASK_NOLOAD)) {
    ++walk.counts.sleeping;
  } else if (state & TASK_UNINTERRUPTIBLE) {
    ++walk.counts.uninterruptible;
  } else {
    ++walk.counts.running;
  }
  return GOES_ON;
}

// Moves the walk to the cgroup's next css_set. A cgroup has one css_set for each combination with
// cgroups of the other hierarchies.
static __always_inline int enter_next_set(void) {
  walk.link_node = next_in_list(walk.link_node);
  if (walk.link_node == walk.cgroup + OFFSET_OF(struct cgroup, cset_links)) return COUNTED;
  const struct cgrp_cset_link* link =
      (void*)(walk.link_node - OFFSET_OF(struct cgrp_cset_link, cset_link));
  if ((__u64)BPF_CORE_READ(link, cgrp) != walk.cgroup) return FAILED;
  walk.set = (__u64)BPF_CORE_READ(link, cset);
  walk.task_node = next_in_list(walk.set + OFFSET_OF(struct css_set, tasks));
  const __u64 being_moved = walk.set + OFFSET_OF(struct css_set, mg_tasks);
  return next_in_list(being_moved) == being_moved ? GOES_ON : FAILED;
}

// walk_step() and walk_batch() are global functions, so that the verifier checks each only once.
GLOBAL walk_step(void) {
  if (!walk.set || walk.task_node == walk.set + OFFSET_OF(struct css_set, tasks))
    return enter_next_set();
  const struct task_struct* task = (void*)(walk.task_node - OFFSET_OF(struct task_struct, cg_list));
  const __u64 next = next_in_list(walk.task_node);
  if ((__u64)BPF_CORE_READ(task, cgroups) != walk.set || next == walk.task_node) return FAILED;
  walk.task_node = next;
  return count_task(task);
}

GLOBAL walk_batch(void) {
  int progress = GOES_ON;
  for (int i = 0; i < STEPS_IN_BATCH && progress == GOES_ON; ++i) progress = walk_step();
  return progress;
}

static __always_inline int read_tasks(const struct cgroup* cgroup, struct task_figures* out) {
  __builtin_memset(&walk, 0, sizeof walk);
  walk.cgroup = (__u64)cgroup;
  walk.link_node = walk.cgroup + OFFSET_OF(struct cgroup, cset_links);
  int progress = GOES_ON;
  for (int i = 0; i < BATCHES && progress == GOES_ON; ++i) progress = walk_batch();
  *out = walk.counts;
  return progress == COUNTED;
}
