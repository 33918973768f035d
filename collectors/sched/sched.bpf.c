// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Tracks which workload runs on each CPU, to find the cause of each run queue wait and the peaks of
// CPU and memory use.
//
// The kernel sets a thread's last_queued when the thread becomes runnable, so no hook on wakeups is
// needed. Each CPU keeps a ring of its latest slices. When a thread gets a CPU, its wait is split
// among the slices that the wait overlaps, except where a quota had throttled the thread:
//
//   slices of the CPU   |-- A --|---- B ----|- idle -|--- B ---|-- V --
//   V's quota ran out                  |=============|
//   V waits                 ^ last_queued                      ^ V gets the CPU
//   charged to V            |-A-|--B---|--own_limit--|----B----|
//
//   sched_switch ---+                      +-> this CPU's buffer
//   migration ------+-> account_wait() ----+        | every 40 ms: flush_pending()
//   tick, sweep ----+                               v
//   flush_cpu() ----+                      the workload's sched_account <- mmap <- user space
//
// runner   Who has a CPU: a workload's ID, or else a wait_cause such as WAIT_IDLE or WAIT_SYSTEM.
// slice    A stretch of time in which a CPU had one runner.
// span     A stretch of time in which a quota throttled a cfs_rq.
// charge   To add time to a workload's sched_account, by way of the CPU's buffer.
// step     10 ms of CLOCK_MONOTONIC. Peaks are sums of adjacent steps.
// sweep    Charges the waits that are still going on, before the ring overwrites their slices.
//
// Each thread's charges are reconciled with the kernel's run_delay, so they add up to run_delay
// whichever hook sees the thread. docs/dev/waits.md has the measured error, and
// docs/reference/waits.md has what can't be seen.
//
// state.bpf.h has the maps, waits.bpf.h the threads' waits, runners.bpf.h the split among slices,
// throttles.bpf.h the spans, sweep.bpf.h the sweep, accounts.bpf.h the buffer, and memory.bpf.h the
// memory peak. No loop in any of them depends on the number of CPUs.
#include "collectors/bpf/has_run.h"
#include "collectors/bpf/switch_chain.bpf.h"
#include "collectors/sched/memory.bpf.h"
#include "collectors/sched/sweep.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

enum {
  SHORTEST_TICK_NS = 2 * 1000 * 1000,
  SHORTEST_LOST_SLICE_NS = 20 * 1000,
  LONG_RUN_NS = 200 * 1000,  // a shorter run can't have changed the memory by much
  // How long a task that was migrated while asleep is polled.
  LONGEST_WATCH_NS = 1000 * 1000 * 1000,
};

// The addresses of the callbacks of cfs_bandwidth's period_timer and slack_timer. flush_cpu() reads
// them from a task_group, because looking up their symbols would need CAP_SYSLOG.
__u64 period_handler, slack_handler;

static __always_inline __u64 steal_of(const struct rq* rq, _Bool is_trusted) {
  return bpf_core_field_exists(rq->prev_steal_time_rq) ? FIELD(is_trusted, rq, prev_steal_time_rq)
                                                       : 0;
}

static __always_inline __u64 interrupts_of(const struct rq* rq, _Bool is_trusted) {
  return bpf_core_field_exists(rq->prev_irq_time) ? FIELD(is_trusted, rq, prev_irq_time) : 0;
}

GLOBAL start_cpu(__u64 rq, __u64 now) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  state->clock_offset = bpf_ktime_get_ns() - now;
  state->offset_taken_at = state->charged_until = state->step_end = now;
  state->waiters_known_at = now;
  state->steal = steal_of((void*)rq, 0);
  state->interrupts = interrupts_of((void*)rq, 0);
  state->rq = rq;
  return 0;
}

GLOBAL begin_step(__u64 now) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  const __u32 runner = current_runner(state);
  const __u64 step = (now + state->clock_offset) / RUN_STEP_NS;
  const __u64 whole_steps = (now - state->step_end) / RUN_STEP_NS;
  if (is_workload_id(runner)) {
    charge(runner, run_item(state->step), state->step_end - state->charged_until);
    state->pending_run += state->step_end - state->charged_until;
  }
  state->recent_run -= state->recent_run / 8 * smaller(whole_steps + 1, 8);
  // add_whole_steps() is about to advance sched_account.runs by several steps. Flush first, or the
  // ring could move past the steps that the buffered run time belongs to.
  if (is_workload_id(runner) && whole_steps > 1) flush_pending(now, WORK_BUDGET);
  if (is_workload_id(runner) && whole_steps) add_whole_steps(runner, step, whole_steps);
  state->charged_until = state->step_end + whole_steps * RUN_STEP_NS;
  state->step = step;
  state->step_end = (step + 1) * RUN_STEP_NS - state->clock_offset;
  return 0;
}

// Charges the run time up to `now` to the workload that is on this CPU.
static __always_inline void advance(struct cpu_state* state, __u64 now) {
  const __u32 runner = current_runner(state);
  if (state->runs_real_time && is_workload_id(runner) && now > state->charged_until)
    charge(runner, ITEM_REAL_TIME, now - state->charged_until);
  if (now >= state->step_end) begin_step(now);
  if (now <= state->charged_until) return;
  if (is_workload_id(runner) && (peak_step_ns || keeps_load)) {
    charge_inline(state, runner, run_item(state->step), now - state->charged_until);
    state->pending_run += now - state->charged_until;
  }
  state->charged_until = now;
}

static __always_inline void start_slice(struct cpu_state* state, __u32 runner, __u64 now) {
  const struct slice* last = &state->slices[state->head % SLICES];
  if (last->runner == runner && last->start) return;
  state->slices[(state->head + 1) % SLICES] = (struct slice){larger(now, last->start), runner};
  ++state->head;  // after the slice is written, as another CPU may be reading the ring
}

// Charges steal time and IRQ time, both in ns, to the workload that is on this CPU. That workload
// didn't cause other threads' waits during the lost time, so the lost time is also recorded as a
// WAIT_SYSTEM slice that ends at `now`. Lost time accumulates until it reaches
// SHORTEST_LOST_SLICE_NS, so that tiny slices don't fill the ring.
GLOBAL charge_steal_and_irq(__u64 steal, __u64 interrupts, __u64 now) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  const __u32 runner = current_runner(state);
  if (!is_workload_id(runner)) return 0;
  if (steal) charge(runner, ITEM_STEAL, steal);
  if (interrupts) charge(runner, ITEM_INTERRUPTS, interrupts);
  state->pending_steal_irq_ns =
      smaller(state->pending_steal_irq_ns, SHORTEST_LOST_SLICE_NS) + steal + interrupts;
  const __u64 start = slice_at(state, state->head)->start;
  if (state->pending_steal_irq_ns < SHORTEST_LOST_SLICE_NS || now <= start) return 0;
  const __u64 length = smaller(state->pending_steal_irq_ns, now - start);
  state->pending_steal_irq_ns -= length;
  start_slice(state, WAIT_SYSTEM, now - length);
  start_slice(state, runner, now);
  return 0;
}

static __always_inline void note_steal_and_irq(struct cpu_state* state, const struct rq* rq,
                                               _Bool is_trusted, __u64 now) {
  const __u64 steal = steal_of(rq, is_trusted) - state->steal;
  const __u64 interrupts = interrupts_of(rq, is_trusted) - state->interrupts;
  if (!explains_waits || !(steal | interrupts)) return;
  state->steal += steal;
  state->interrupts += interrupts;
  charge_steal_and_irq(steal, interrupts, now);
}

// Accounts for a current task whose switch onto this CPU was not seen. Either the task was already
// running when this program was loaded, or the kernel skipped BPF programs at that switch.
GLOBAL catch_up_with_current(__u64 now) {
  struct cpu_state* state = this_cpu();
  const struct task_struct* task = (void*)bpf_get_current_task();
  if (!state) return 0;
  __u32 runner = WAIT_IDLE;
  __u64 arrival = state->task ? state->charged_until : now;
  if (BPF_CORE_READ(task, pid)) {
    arrival = larger(arrival, smaller(BPF_CORE_READ(task, sched_info.last_arrival), now));
    advance(state, arrival);
    view_task_at((__u64)task);
    runner = account_wait(bpf_get_smp_processor_id(), arrival, ARRIVED);
  }
  start_slice(state, runner, arrival);
  state->task = (__u64)task;
  state->arrived_at = arrival;
  return 0;
}

// Call this when the task in cpu_state.view is found awake on `cpu`. The task's last_queued may
// have been set while it slept, so its wait counts only from now: see delay_is_sleep().
GLOBAL note_waking(__u32 cpu) {
  const struct cpu_state* there = state_of(cpu);
  return there && there->rq ? account_wait(cpu, estimate_clock(there, bpf_ktime_get_ns()), WAKING)
                            : 0;
}

// Two CPUs poll a task that was migrated while asleep, to notice when the task wakes. The first is
// the CPU that did the migration, which often wakes the task at once. The second is the destination
// CPU, which has ticks whenever it is busy, and only a busy CPU would make the task wait.
GLOBAL poll_moved_sleeper(__u32 index, __u64 now) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  __u64* watched = &state->migrated_sleepers[index % WATCHED_SLEEPERS];
  const struct task_struct* task = (void*)*watched;
  if (!task || state->work >= WORK_BUDGET) return 0;
  state->work += WORK_FOR_POLL;
  const _Bool is_asleep =
      !BPF_CORE_READ_BITFIELD_PROBED(task, on_rq) || IS_QUEUED_ASLEEP(task, BPF_CORE_READ);
  if (!is_asleep || now > state->sleepers_watched_until) *watched = 0;
  if (is_asleep) return 0;
  state->work += WORK_FOR_WAITER;
  view_task_at((__u64)task);
  const struct thread* thread = bpf_map_lookup_elem(&threads, &state->view.key);
  if (!thread || !thread->moved_asleep_at) return 0;
  return note_waking(BPF_CORE_READ(task, se.cfs_rq, rq, cpu));
}

// Inline, as the calls from here to flush_amount() use all 8 stack frames that most verifiers
// allow.
static __always_inline void poll_moved_sleepers(struct cpu_state* state, __u64 now) {
  for (__u32 i = 0; i < WATCHED_SLEEPERS; ++i) poll_moved_sleeper(i, now);
  if (now > state->sleepers_watched_until) state->sleepers_watched_until = 0;
}

static __always_inline void watch_moved_sleeper(__u32 cpu, __u64 task, __u64 now) {
  struct cpu_state* there = state_of(cpu);
  if (!there) return;
  there->sleepers_watched_until = now + LONGEST_WATCH_NS;
  there->migrated_sleepers[++there->latest_sleeper % WATCHED_SLEEPERS] = task;
}

// Whether the task that is being switched out is throttled by CFS bandwidth control.
static __always_inline int leaves_throttled(const struct task_struct* task) {
  if (bpf_core_field_exists(task->throttled)) return task->throttled;
  const struct cfs_rq* queue = task->se.cfs_rq;
  return bpf_core_field_exists(queue->throttle_count) && queue->throttle_count > 0 &&
         task->prio >= MAX_RT_PRIO && task->on_rq && !IS_QUEUED_ASLEEP(task, DIRECTLY);
}

// Records that the current task is throttled, and remembers its cfs_rq for the sweep.
GLOBAL note_throttled(void) {
  struct cpu_state* state = this_cpu();
  const struct task_struct* task = (void*)bpf_get_current_task();
  if (!state) return 0;
  const __u64 queue = (__u64)BPF_CORE_READ(task, se.cfs_rq);
  state->limbo[(queue * 0x9E3779B97F4A7C15ULL >> 32) % LIMBO_QUEUES] = queue;
  const __u64 key = thread_key((__u64)task, BPF_CORE_READ(task, start_time));
  struct thread* thread = bpf_map_lookup_elem(&threads, &key);
  if (thread) mark_throttled(thread, (void*)queue);
  return 0;
}

// The kernel clears the next task's last_queued only after this tracepoint.
static __always_inline void account_switch(struct cpu_state* state, struct task_struct* previous,
                                           struct task_struct* next) {
  const struct rq* rq = next->se.cfs_rq->rq;
  const __u64 now = rq->clock;
  state->work = 0;
  if (!state->rq) start_cpu(address_of(rq), now);
  const _Bool begins_step = now >= state->step_end;
  if (begins_step) {  // rq->clock has just been updated, so the offset is accurate
    state->clock_offset = bpf_ktime_get_ns() - now;
    state->offset_taken_at = now;
  }
  if (state->task != (__u64)previous) catch_up_with_current(now);
  advance(state, now);
  note_steal_and_irq(state, rq, 1, now);
  const __u32 leaving = current_runner(state);
  const _Bool wants_sample = begins_step || now >= state->arrived_at + LONG_RUN_NS;
  if (leaves_throttled(previous)) note_throttled();
  if (state->sleepers_watched_until) poll_moved_sleeper(state->latest_sleeper, now);

  __u32 runner = WAIT_IDLE;
  if (next->pid) {
    runner = account_arrival(state, next, now);
  } else {
    // Core scheduling can force a CPU with runnable tasks to idle, because of the task on its SMT
    // sibling. Such a wait is not WAIT_IDLE, which is the latency of waking an idle CPU.
    if (bpf_core_field_exists(rq->core_enabled) && rq->core_enabled && rq->nr_running)
      runner = WAIT_UNKNOWN;
  }
  start_slice(state, runner, now);
  state->task = (__u64)next;
  state->runs_real_time = next->prio < MAX_RT_PRIO;
  state->arrived_at = now;
  if (wants_sample && is_workload_id(leaving)) sample_memory(leaving, now + state->clock_offset);
  if (!next->pid && (!state->flush_due || must_flush_before_idle(state))) {
    state->flush_cursor = 0;  // the CPU is going idle, so the whole flush must happen in this run
    flush_pending(now, ~0U);
  } else if (now >= state->flush_due) {
    flush_pending(now, WORK_BUDGET);
  }
  sweep_if_due(state, now);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempt, struct task_struct* previous, struct task_struct* next) {
  struct cpu_state* state = this_cpu();
  if (state) account_switch(state, previous, next);
  return run_next_on_switch(ctx);
}

// Charges the part of the task's wait that it spent on the source CPU. The source run queue is
// locked here, unless the task is being woken.
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migration, struct task_struct* task, __u32 destination) {
  struct cpu_state* state = this_cpu();
  const _Bool wakes_with_last_queued = !task->on_rq && task->sched_info.last_queued;
  if (task->on_rq != TASK_ON_RQ_MIGRATING && !wakes_with_last_queued) return 0;
  if (!state) return 0;
  const struct rq* old = task->se.cfs_rq->rq;
  const _Bool is_asleep = !wakes_with_last_queued && IS_QUEUED_ASLEEP(task, DIRECTLY);
  if (is_asleep) {
    const __u32 here = bpf_get_smp_processor_id();
    watch_moved_sleeper(here, address_of(task), old->clock);
    if (destination != here) watch_moved_sleeper(destination, address_of(task), old->clock);
  }
  if (state->is_flushing) {  // this hook has interrupted flush_cpu(), which is using cpu_state.view
    const __u64 key = thread_key(address_of(task), task->start_time);
    struct thread* thread = is_asleep ? bpf_map_lookup_elem(&threads, &key) : 0;
    if (thread) thread->moved_asleep_at = old->clock;
    return 0;
  }
  // One load balancing pass migrates many tasks with interrupts off. So all migrations at the same
  // rq->clock share one budget of work.
  if (state->migrated_at != old->clock) state->work = 0;
  state->migrated_at = old->clock;
  VIEW_TASK(state, task, DIRECTLY);
  if (wakes_with_last_queued) {
    note_waking(old->cpu);
  } else {
    account_wait(old->cpu, old->clock, is_asleep ? MIGRATING_ASLEEP : MIGRATING);
  }
  return 0;
}

// Updates this CPU's state and charges between context switches. `time` is CLOCK_MONOTONIC. Returns
// the same moment on the run queue's clock.
static __always_inline __u64 update_current(struct cpu_state* state, __u64 time) {
  const struct task_struct* task = (void*)bpf_get_current_task();
  const struct rq* rq = BPF_CORE_READ(task, se.cfs_rq, rq);
  const __u64 clock = BPF_CORE_READ(rq, clock);
  state->work = 0;
  if (!state->rq) start_cpu((__u64)rq, clock);
  // A stale rq->clock makes clock_offset look too high. So the offset may rise only as fast as the
  // two clocks can drift apart, which is taken to be 1/1024 of the elapsed time.
  const __s64 rise = time - clock - state->clock_offset;
  const __s64 drift = (clock - state->offset_taken_at) / 1024;
  state->clock_offset += rise < drift ? rise : drift;
  state->offset_taken_at = clock;

  const __u64 now = estimate_clock(state, time);
  if (state->task != (__u64)task) catch_up_with_current(now);
  advance(state, now);
  note_steal_and_irq(state, rq, 0, now);
  state->runs_real_time = BPF_CORE_READ(task, prio) < MAX_RT_PRIO;
  if (state->sleepers_watched_until) poll_moved_sleepers(state, now);
  if (!BPF_CORE_READ(task, pid)) return now;
  view_task_at((__u64)task);  // the task may have been moved, or its workload discovered
  const __u32 runner = account_wait(bpf_get_smp_processor_id(), state->arrived_at, ARRIVED);
  start_slice(state, runner, now);
  return now;
}

// Runs in the hrtimer interrupts that a busy CPU takes anyway, mainly the scheduler tick.
SEC("raw_tp/hrtimer_expire_exit")
int BPF_PROG(on_tick, __u64 timer) {
  struct cpu_state* state = this_cpu();
  if (!state || state->is_flushing || state->soft_timer == timer) return 0;
  if (current_runner(state) == WAIT_IDLE && state->task == bpf_get_current_task()) return 0;
  const __u64 time = bpf_ktime_get_ns();
  if (time < state->ticked_at + SHORTEST_TICK_NS) return 0;

  state->ticked_at = time;
  const __u64 now = update_current(state, time);
  if (is_workload_id(current_runner(state))) sample_memory(current_runner(state), time);
  if (now >= state->flush_due) flush_pending(now, WORK_BUDGET);
  // Make a sweep due before a wide record loses an interval that this CPU has not swept: see
  // throttles.bpf.h. note_unthrottle() does the same, but only for one of the CPUs that a wide
  // record covers.
  if (state->swept_at < earlier_wide_unthrottle) state->swept_at = 0;
  sweep_if_due(state, now);
  return 0;
}

// Records the end of CFS throttling, on entry to a cfs_bandwidth timer: see throttles.bpf.h.
SEC("raw_tp/hrtimer_expire_entry")
int BPF_PROG(on_timer, struct hrtimer* timer) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  // on_tick() must skip soft timers. It can't read is_soft itself, because the timer may have been
  // freed by then.
  if (BPF_CORE_READ_BITFIELD_PROBED(timer, is_soft)) state->soft_timer = (__u64)timer;
  if (!explains_waits || !bpf_core_field_exists(((struct cfs_rq*)0)->throttled_list)) return 0;
  const __u64 handler = (__u64)BPF_CORE_READ(timer, function);
  if (handler != period_handler && handler != slack_handler) return 0;
  const __u64 bandwidth =
      (__u64)timer - (handler == period_handler ? OFFSET_OF(struct cfs_bandwidth, period_timer)
                                                : OFFSET_OF(struct cfs_bandwidth, slack_timer));
  note_unthrottles(bandwidth);
  return 0;
}

// Charges this CPU's waits in progress, and flushes its buffer. Before reading the accounts, user
// space runs this program repeatedly on each CPU: first with FLUSH_BEGINS, and then with the
// flush_stage that the previous run returned. On the caller's own CPU the program runs with
// interrupts on.
SEC("raw_tp")
int BPF_PROG(flush_cpu, __u64 stage) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  const struct task_struct* task = (void*)bpf_get_current_task();
  const struct task_group* group = BPF_CORE_READ(task, sched_task_group);
  if (!period_handler && bpf_core_field_exists(group->cfs_bandwidth.period_timer.function)) {
    period_handler = (__u64)BPF_CORE_READ(group, cfs_bandwidth.period_timer.function);
    slack_handler = (__u64)BPF_CORE_READ(group, cfs_bandwidth.slack_timer.function);
  }
  if (!state->rq && !BPF_CORE_READ(task, pid))  // nothing has run here yet
    return PROGRAM_HAS_RUN | FLUSH_IS_DONE;
  state->is_flushing = 1;
  barrier();
  const __u64 now = update_current(state, bpf_ktime_get_ns());
  if (stage == FLUSH_BEGINS) start_sweep(state, now);
  if (stage != FLUSH_EMPTIES_BUFFER) {
    if (state->sweep.head) continue_sweep(now);
    stage = state->sweep.head ? FLUSH_SWEEPS : FLUSH_EMPTIES_BUFFER;
    if (stage == FLUSH_EMPTIES_BUFFER) state->flush_cursor = state->flush_due = 0;
  }
  if (stage == FLUSH_EMPTIES_BUFFER && !state->flush_due) flush_pending(now, WORK_BUDGET);
  if (stage == FLUSH_EMPTIES_BUFFER && state->flush_due) stage = FLUSH_IS_DONE;
  barrier();
  state->is_flushing = 0;
  return PROGRAM_HAS_RUN | stage;
}
