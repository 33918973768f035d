// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Finds which workload's thread has waited and for how long, and splits the wait among its causes.
#pragma once

#include "collectors/bpf/tasks.bpf.h"
#include "collectors/sched/runners.bpf.h"
#include "collectors/sched/throttles.bpf.h"

enum {
  // A sweep almost always finds a waiting thread within this time. A busy CPU is swept far more
  // often, unless it has hundreds of waiting threads. On an idle CPU only CFS throttling makes a
  // thread wait, usually for under 100 ms.
  LONGEST_UNSWEPT_WAIT_NS = 250 * 1000 * 1000,
};

static __always_inline __u32 runner_of_css_set(__u64 set) {
  const __u32 found = workload_of_css_set(set);
  return is_workload_id(found) ? found : found == IN_ROOT_CGROUP ? WAIT_SYSTEM : WAIT_NEIGHBOR;
}

// Whether a thread has a low priority: a nice value of 10 or more, or SCHED_IDLE. This is unrelated
// to sched_yield().
static __always_inline int has_low_priority(int priority, __u32 policy) {
  enum { PRIORITY_AT_NICE_10 = 130, SCHED_IDLE = 5 };
  return priority >= PRIORITY_AT_NICE_10 || policy == SCHED_IDLE;
}

// Takes the last uncharged piece of a wait, which ends at cpu_state.cursor and reaches back to the
// nearest start or end of a span, or to `from`. Moves the cursor to the start of the piece. If the
// task was throttled during the piece, charges the piece to the quota and returns 1, because the
// tasks that ran meanwhile did not cause the wait. Otherwise returns 0, and the caller charges the
// piece.
GLOBAL charge_last_piece(__u32 cpu, __u32 victim, __u64 from) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  const __u64 to = state->cursor;
  __u32 cause = WAIT_UNKNOWN;
  for (__u32 i = 0; i < MAX_SPANS && i < state->span_count; ++i) {
    const struct span* span = &state->spans[i];
    if (span->start >= to) continue;
    from = larger(from, span->end < to ? span->end : span->start);
    if (span->end >= to && cause != WAIT_OWN_LIMIT)
      cause = span->is_own ? WAIT_OWN_LIMIT : WAIT_PARENT_LIMIT;
  }
  state->cursor = from;
  if (cause == WAIT_UNKNOWN) return 0;
  charge(victim, cause, to - from);
  add_throttled_demand(victim, cpu, from, to);
  return 1;
}

// Charges the viewed task's wait on `cpu` between these times.
static __always_inline void split_wait(struct cpu_state* state, __u32 cpu, __u32 victim, __u64 from,
                                       __u64 to) {
  const struct cpu_state* there = state_of(cpu);
  const _Bool may_have_been_throttled =
      bpf_core_field_exists(((struct cfs_rq*)0)->throttle_count) && state->view.is_fair &&
      (state->view.is_throttled || state->view.was_throttled ||
       (there && was_unthrottled_after(there, from)));
  if (!may_have_been_throttled) {
    share_among_runners(cpu, victim, from, to);
    return;
  }
  const struct sched_entity* entity = &((struct task_struct*)state->view.address)->se;
  for (int level = 0; entity && level < MAX_DEPTH; ++level) {
    find_spans((__u64)BPF_CORE_READ(entity, cfs_rq), victim, from, to);
    entity = BPF_CORE_READ(entity, parent);
  }
  if (state->view.was_throttled && !state->span_count) find_unseen_span(victim, from, to);
  if (state->view.was_throttled && !state->span_count) {
    charge(victim, WAIT_UNKNOWN, to - from);
    return;
  }
  state->cursor = to;
  for (int i = 0; i <= 2 * MAX_SPANS && state->cursor > from; ++i) {
    to = state->cursor;
    if (!charge_last_piece(cpu, victim, from)) share_among_runners(cpu, victim, state->cursor, to);
  }
}

GLOBAL count_latency(__u32 workload_id, __u64 ns) {
  __u64 bin = 0;
  for (__u64 half = LATENCY_BINS / 2; half > 0; half /= 2) {
    // Without a branch, which the verifier would follow down to each bin.
    __u64 last = bin + half - 1;
    barrier_var(last);  // or the compiler drops the bound below, which older verifiers need
    bin += half & -((latency_bounds[last % LATENCY_BINS] - ns) >> 63);
  }
  charge(workload_id, ITEM_FIRST_BIN + bin, 1);
  return charge(workload_id, ITEM_LATENCY_SUM, ns);
}

// Whether a task is asleep but still on the run queue, by delayed dequeue or proxy execution.
// `READ` is BPF_CORE_READ or DIRECTLY: a macro that takes a pointer and a chain of fields.
#define IS_QUEUED_ASLEEP(task, READ)                                                    \
  ((bpf_core_field_exists((task)->se.sched_delayed) && READ(task, se.sched_delayed)) || \
   (bpf_core_field_exists((task)->is_blocked) && READ(task, is_blocked)))

#define VIEW_TASK(state, task, READ)                                                     \
  do {                                                                                   \
    struct task_view* view = &(state)->view;                                             \
    view->address = (__u64)(task);                                                       \
    barrier(); /* so that the address comes back as a number */                          \
    view->key = thread_key(view->address, READ(task, start_time));                       \
    view->css_set = (__u64)READ(task, cgroups);                                          \
    view->last_queued = READ(task, sched_info.last_queued);                              \
    view->run_delay = READ(task, sched_info.run_delay);                                  \
    view->is_fair = READ(task, prio) >= MAX_RT_PRIO;                                     \
    view->is_low_priority = has_low_priority(READ(task, prio), READ(task, policy));      \
    struct cfs_rq* queue = READ(task, se.cfs_rq);                                        \
    view->is_throttled =                                                                 \
        bpf_core_field_exists(queue->throttle_count) && READ(queue, throttle_count) > 0; \
  } while (0)
#define DIRECTLY(pointer, field) ((pointer)->field)

GLOBAL view_task_at(__u64 address) {
  struct cpu_state* state = this_cpu();
  struct task_struct* task = (void*)address;
  if (state) VIEW_TASK(state, task, BPF_CORE_READ);
  return 0;
}

// Guesses whether last_queued was set while the viewed thread slept. This is for a thread that has
// run before and has no entry in `threads`, because the thread is older than this program or its
// entry was evicted. Such a thread may have been migrated while asleep: see delay_is_sleep(). If
// the thread had really been waiting since last_queued, a sweep would have made an entry.
static __always_inline int last_queued_set_while_asleep(const struct task_view* view, __u32 cpu,
                                                        __u64 now) {
  const struct task_struct* task = (void*)view->address;
  const struct cpu_state* there = state_of(cpu);
  if (!bpf_core_field_exists(task->se.sched_delayed) || !view->is_fair || !there) return 0;
  return view->last_queued < there->waiters_known_at ||
         view->last_queued + LONGEST_UNSWEPT_WAIT_NS < now;
}

// Finds or creates the viewed task's entry in `threads`. Null if the map has no room.
static __always_inline struct thread* viewed_thread(const struct task_view* view, __u32 cpu,
                                                    __u64 now) {
  struct thread* thread = bpf_map_lookup_elem(&threads, &view->key);
  if (thread) return thread;
  const struct task_struct* task = (void*)view->address;
  struct thread fresh;
  __builtin_memset(&fresh, 0, sizeof fresh);  // older verifiers want the padding set too
  if (BPF_CORE_READ(task, sched_info.pcount)) {
    fresh.charged = fresh.delay_at_arrival = view->run_delay;
    if (last_queued_set_while_asleep(view, cpu, now)) fresh.moved_asleep_at = view->last_queued;
  }
  bpf_map_update_elem(&threads, &view->key, &fresh, BPF_NOEXIST);
  return bpf_map_lookup_elem(&threads, &view->key);
}

enum occasion {
  WAKING,  // see delay_is_sleep()
  STILL_WAITING,
  SWITCHING_IN,  // the task gets the CPU now
  ARRIVED,       // the task got the CPU at `now`, and the kernel has put that wait into run_delay
  MIGRATING,     // the task is being migrated, and the kernel has put its wait into run_delay
  MIGRATING_ASLEEP,  // migrated while asleep, or found asleep with last_queued set: see
                     // delay_is_sleep()
};

// Returns whether the uncharged part of run_delay is really sleep.
//
// Since Linux 6.12 a sleeping task may stay on the run queue for a while (delayed dequeue). If the
// task is migrated then, some kernels set its last_queued, and run_delay later gets the whole
// sleep. A hook on every wakeup would tell when the sleep ends, but would make each switch cost a
// third more. Instead the wait counts from when this program first sees the task awake.
static __always_inline int delay_is_sleep(struct thread* thread, __s64 uncharged, __u64 now,
                                          __u32 occasion) {
  const __u64 moved_at = thread->moved_asleep_at;
  if (!moved_at && occasion != MIGRATING_ASLEEP) return occasion == WAKING;
  thread->moved_asleep_at = occasion == MIGRATING_ASLEEP ? now : 0;
  return occasion == MIGRATING_ASLEEP || occasion == WAKING ||
         uncharged + CLOCK_SKEW_NS >= (__s64)(now - moved_at);
}

// Charges the part of the viewed task's wait, up to `now`, that has not been charged yet. The
// charges thus add up to the kernel's run_delay, however often or seldom this is called. Returns
// the task's runner.
GLOBAL account_wait(__u32 cpu, __u64 now, __u32 occasion) {
  struct cpu_state* state = this_cpu();
  if (!state) return WAIT_UNKNOWN;
  struct task_view* view = &state->view;
  struct thread* thread = viewed_thread(view, cpu, now);
  if (!thread) {
    __sync_fetch_and_add(&lost_threads, 1);
    return WAIT_UNKNOWN;
  }
  const __u32 runner =
      CACHED_WORKLOAD(&thread->runner, view->css_set, runner_of_css_set(view->css_set));
  const _Bool has_last_queued = view->last_queued && occasion <= SWITCHING_IN;
  const __u64 ongoing = has_last_queued && now > view->last_queued ? now - view->last_queued : 0;
  const __u64 delay = view->run_delay + ongoing;
  const __s64 uncharged = delay - thread->charged;
  view->was_throttled = thread->was_throttled;
  view->throttle_mark = thread->throttle_mark;
  thread->was_throttled = 0;
  state->span_count = 0;
  if (delay_is_sleep(thread, uncharged, now, occasion)) {
    thread->charged = thread->delay_at_arrival = larger(delay, thread->charged);
    return runner;
  }
  if (uncharged > 0) {
    // If two CPUs charge this at once, the next wait is charged less.
    __sync_fetch_and_add(&thread->charged, uncharged);
    const __u64 attributable = smaller(uncharged, occasion <= SWITCHING_IN ? ongoing : now);
    if (explains_waits && is_workload_id(runner)) {
      if (view->is_low_priority) charge(runner, ITEM_LOW_PRIORITY_WAIT, uncharged);
      if (attributable < uncharged) charge(runner, WAIT_UNKNOWN, uncharged - attributable);
      if (attributable) split_wait(state, cpu, runner, now - attributable, now);
    }
  }
  if (occasion == STILL_WAITING && view->is_throttled && state->span_count) {
    const struct task_struct* task = (void*)view->address;
    mark_throttled(thread, BPF_CORE_READ(task, se.cfs_rq));
  }

  if (occasion != SWITCHING_IN && occasion != ARRIVED) return runner;
  const _Bool has_waited = has_last_queued || delay > thread->delay_at_arrival;
  if (keeps_latencies && is_workload_id(runner) && has_waited)
    count_latency(runner, delay - smaller(delay, thread->delay_at_arrival));
  thread->delay_at_arrival = delay;

  return runner;
}

// As account_wait() for SWITCHING_IN, with a fast path for the usual wait: a known thread that was
// woken during the CPU's latest slice. `task` is the tracepoint's argument.
static __always_inline __u32 account_arrival(struct cpu_state* state, struct task_struct* task,
                                             __u64 now) {
  state->view.address = (__u64)task;
  barrier();  // so that the address comes back as a number
  const __u64 key = thread_key(state->view.address, task->start_time);
  struct thread* thread = keeps_latencies ? 0 : bpf_map_lookup_elem(&threads, &key);
  const struct slice* latest = slice_at(state, state->head);
  const __u64 from = task->sched_info.last_queued;
  const struct cfs_rq* queue = task->se.cfs_rq;
  if (!thread || !is_cached(&thread->runner, (__u64)task->cgroups) ||
      thread->charged != task->sched_info.run_delay || thread->moved_asleep_at ||
      thread->was_throttled ||
      (bpf_core_field_exists(queue->throttle_count) && queue->throttle_count > 0) ||
      from < latest->start || was_unthrottled_after(state, from) || from > now || !latest->start) {
    VIEW_TASK(state, task, DIRECTLY);
    return account_wait(bpf_get_smp_processor_id(), now, SWITCHING_IN);
  }
  thread->charged += now - from;
  if (explains_waits && is_workload_id(thread->runner.id) && now > from) {
    charge_inline(state, thread->runner.id, latest->runner, now - from);
    if (has_low_priority(task->prio, task->policy))
      charge(thread->runner.id, ITEM_LOW_PRIORITY_WAIT, now - from);
  }
  return thread->runner.id;
}
