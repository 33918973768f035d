// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// A sweep charges every wait that is in progress on a CPU, before the slices and the throttling
// records that explain the wait are overwritten.
//
// The waiting tasks are on rq->cfs_tasks. Since Linux 6.18 a throttled task is on its cfs_rq's
// throttled_limbo_list instead. Each list is walked from its tail, where the tasks have waited
// longest. A run of the program stops when it has used its budget (WORK_BUDGET), and the CPU's next
// run resumes the walk.
#pragma once

#include "collectors/sched/waits.bpf.h"

enum {
  SWEEP_INTERVAL_NS = 50 * 1000 * 1000,  // under the usual quota period
  SWEEP_INTERVAL_SLICES = SLICES - 192,  // so a sweep can finish before the ring wraps
  // The most tasks that one sweep visits. Any further task's wait is charged when the task runs,
  // and the early part of a long wait may then be WAIT_UNKNOWN.
  MAX_WAITERS = 2048,
  MAX_RESTARTS = 2,
};

// Whether the limbo list of the cfs_rq at `address` may still have tasks. The cfs_rq may have been
// freed since its address was stored.
static __always_inline int is_in_limbo(const struct cpu_state* state, __u64 address) {
  const struct cfs_rq* queue = (void*)address;
  return (__u64)BPF_CORE_READ(queue, rq) == state->rq && BPF_CORE_READ(queue, throttle_count) > 0;
}

static __always_inline void start_list(struct sweep* sweep, __u64 head, __u32 offset) {
  sweep->head = sweep->visited = head;
  sweep->offset = offset;
  sweep->node = previous_in_list(head);
}

// Moves the sweep on to the next limbo list, or ends the sweep.
GLOBAL start_next_list(void) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  struct sweep* sweep = &state->sweep;
  sweep->head = 0;
  if (!bpf_core_field_exists(((struct cfs_rq*)0)->throttled_limbo_list)) return 0;
  for (__u32 i = 0; i < LIMBO_QUEUES; ++i) {
    const __u64 queue = state->limbo[i];
    if (!queue || i < sweep->next_limbo) continue;
    if (!is_in_limbo(state, queue)) {
      state->limbo[i] = 0;
      continue;
    }
    sweep->next_limbo = i + 1;
    start_list(sweep, queue + OFFSET_OF(struct cfs_rq, throttled_limbo_list),
               OFFSET_OF(struct task_struct, throttle_node));
    return 0;
  }
  return 0;
}

// Charges the wait of the task at sweep.node, and advances. Outside a context switch nothing locks
// the list, so the walk of a list stops at a task that has left this CPU's run queue.
GLOBAL visit_next_waiter(__u64 now) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  struct sweep* sweep = &state->sweep;
  const struct task_struct* task = (void*)(sweep->node - sweep->offset);
  state->work += WORK_FOR_WAITER;
  if (sweep->node == sweep->head) return start_next_list();
  if (++sweep->visits > MAX_WAITERS ||
      BPF_CORE_READ_BITFIELD_PROBED(task, on_rq) != TASK_ON_RQ_QUEUED ||
      (__u64)BPF_CORE_READ(task, se.cfs_rq, rq) != state->rq) {
    sweep->has_skipped = 1;
    return start_next_list();
  }
  sweep->visited = sweep->node;
  sweep->node = previous_in_list(sweep->node);
  if ((__u64)task == state->task || !BPF_CORE_READ(task, sched_info.last_queued)) return 0;
  view_task_at((__u64)task);
  return account_wait(bpf_get_smp_processor_id(), now,
                      IS_QUEUED_ASLEEP(task, BPF_CORE_READ) ? MIGRATING_ASLEEP : STILL_WAITING);
}

GLOBAL continue_sweep(__u64 now) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  struct sweep* sweep = &state->sweep;
  // The cursor is invalid if the last visited task or the next task has moved since the previous
  // run, so restart from the list's tail. After MAX_RESTARTS, skip the rest of the list: the walk
  // has reached the tasks that run often, and their waits are charged when they run.
  if (sweep->node != sweep->head && next_in_list(sweep->node) != sweep->visited) {
    start_list(sweep, sweep->head, sweep->offset);
    if (++sweep->restarts > MAX_RESTARTS) {
      sweep->has_skipped = 1;
      sweep->node = sweep->head;
    }
  }
  for (int i = 0; i < WORK_BUDGET / WORK_FOR_WAITER && sweep->head && state->work < WORK_BUDGET;
       ++i)
    visit_next_waiter(now);
  if (!sweep->head && !sweep->has_skipped) state->waiters_known_at = sweep->started_at;
  return 0;
}

static __always_inline void start_sweep(struct cpu_state* state, __u64 now) {
  state->swept_at = now;
  state->swept_head = state->head;
  if (!explains_waits) return;
  struct sweep* sweep = &state->sweep;
  *sweep = (struct sweep){.started_at = now};
  start_list(sweep, state->rq + OFFSET_OF(struct rq, cfs_tasks),
             OFFSET_OF(struct task_struct, se.group_node));
}

static __always_inline void sweep_if_due(struct cpu_state* state, __u64 now) {
  if (!state->sweep.head && (now >= state->swept_at + SWEEP_INTERVAL_NS ||
                             state->head - state->swept_head >= SWEEP_INTERVAL_SLICES))
    start_sweep(state, now);
  if (state->sweep.head) continue_sweep(now);
}
