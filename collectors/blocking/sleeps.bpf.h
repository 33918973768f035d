// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Classifies a thread's sleep by cause. The sleep is charged when the thread next gets a CPU, or
// while still in progress when user space runs walk_threads().
#pragma once

#include "collectors/blocking/disks.bpf.h"
#include "collectors/bpf/tasks.bpf.h"

enum {
  SLEEP_IN_SYNC = BLOCKED_CAUSES,  // a journal wait in fsync() or similar; charged as BLOCKED_IO
  SLEEP_IN_VFORK,                  // not charged, because the child runs in the parent's place
};

// Per-thread state, created when the thread first blocks, reclaims or enters balance_dirty_pages().
// The entry is kept after the sleep, so that the next sleep needs only a lookup, which takes no
// lock.
struct sleeper {
  struct cached_workload workload;  // by css_set
  __u64 since;                      // on rq->clock: the sleep is charged up to here. 0 if awake
  __u64 run_delay;                  // sched_info.run_delay when the sleep began
  __u32 switches;                   // nvcsw during the sleep, which identifies the sleep
  __u32 sleep;                      // a blocked_cause, or one of SLEEP_IN_*
  __u32 found_frozen_in;            // the latest walk_number that found TASK_FROZEN, or 0
  __u32 dirtied_at_balance;         // nr_dirtied at the latest balance_dirty_pages
  // Taken when the current reclaim began: CLOCK_MONOTONIC (0 outside reclaim), nvcsw + nivcsw, and
  // sum_exec_runtime.
  __u64 reclaim_began, reclaim_switches, reclaim_runtime;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);  // by thread_key(); threads that have ended age out
  __type(key, __u64);
  __type(value, struct sleeper);
  __uint(max_entries, 1);
} sleepers SEC(".maps");

__u64 lost_sleepers;  // times that `sleepers` had no room
// `walk_number` numbers the passes of walk_threads() over all threads. It starts at 2, and each
// walk increments it. `walk_of_freeze` is the value that `walk_number` had when a task was last
// seen frozen by the cgroup v1 freezer.
__u32 walk_number = 2, walk_of_freeze;

static __always_inline struct sleeper* find_or_add_sleeper(__u64 key) {
  struct sleeper* sleeper = bpf_map_lookup_elem(&sleepers, &key);
  if (sleeper) return sleeper;
  const struct sleeper fresh = {};
  bpf_map_update_elem(&sleepers, &key, &fresh, BPF_NOEXIST);
  sleeper = bpf_map_lookup_elem(&sleepers, &key);
  if (!sleeper) __sync_fetch_and_add(&lost_sleepers, 1);
  return sleeper;
}

static __always_inline struct sleeper* current_sleeper(void) {
  const struct task_struct* task = (void*)bpf_get_current_task();
  return find_or_add_sleeper(thread_key((__u64)task, BPF_CORE_READ(task, start_time)));
}

static __always_inline __u32 workload_of_sleeper(struct sleeper* sleeper, __u64 css_set) {
  return CACHED_WORKLOAD(&sleeper->workload, css_set, workload_of_css_set(css_set));
}

// Whether the css_set's memcg or one of its ancestors is above memory.high. The kernel throttles
// such a memcg's tasks with a killable sleep that has no tracepoint, so the cause must be inferred.
GLOBAL is_above_memory_high(__u64 css_set) {
  const struct mem_cgroup* memory = 0;
  if (!bpf_core_field_exists(memory->memory.high)) return 0;
  memory = CSS_OF((struct css_set*)css_set, memory_cgrp_id);
  for (int level = 0; memory && level < MAX_DEPTH; ++level) {
    if (BPF_CORE_READ(memory, memory.usage.counter) > BPF_CORE_READ(memory, memory.high)) return 1;
    memory = (void*)BPF_CORE_READ(memory, css.parent);
  }
  return 0;
}

GLOBAL waits_for_vfork(__u64 address) {
  const struct task_struct* task = (void*)address;
  const __u64 youngest = (__u64)BPF_CORE_READ(task, children.prev);
  if (youngest == address + OFFSET_OF(struct task_struct, children)) return 0;
  const struct task_struct* child = (void*)(youngest - OFFSET_OF(struct task_struct, sibling));
  return BPF_CORE_READ(child, vfork_done) != 0;
}

// Whether the task is in fsync() or a similar system call. Such a call also waits for the journal,
// and that wait doesn't set in_iowait. `task` must be a trusted pointer: see FIELD().
static __always_inline int is_in_sync_call(struct task_struct* task) {
  if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)) return 0;  // 5.15
  const struct pt_regs___x86* x86 = (void*)bpf_task_pt_regs(task);
  const struct pt_regs___arm64* arm64 = (void*)x86;
  // The numbers are those of fsync, fdatasync, sync, syncfs, sync_file_range and msync.
  if (bpf_core_field_exists(x86->orig_ax)) {
    const long call = BPF_CORE_READ(x86, orig_ax);
    return call == 74 || call == 75 || call == 162 || call == 306 || call == 277 || call == 26;
  }
  if (!bpf_core_field_exists(arm64->syscallno)) return 0;
  const long call = BPF_CORE_READ(arm64, syscallno);
  return call == 82 || call == 83 || call == 81 || call == 267 || call == 84 || call == 227;
}

// Whether a task in `state` is uninterruptible (except for TASK_IDLE), frozen or stopped.
// task_struct.frozen is set by the cgroup v2 freezer, by a stop signal, and by a ptrace stop. A
// kernel thread never counts, even in a workload's cgroup: many of them idle uninterruptibly.
static __always_inline int may_be_blocked(const struct task_struct* task, __u32 state,
                                          _Bool is_trusted) {
  enum { PF_KTHREAD = 0x200000 };
  if (state & (TASK_UNINTERRUPTIBLE | TASK_FROZEN))
    return !(state & TASK_NOLOAD) && !(FIELD(is_trusted, task, flags) & PF_KTHREAD);
  return state && BIT_FIELD(is_trusted, task, frozen);
}

static __always_inline int is_frozen_by_v1(const struct task_struct* task, __u32 state,
                                           _Bool is_trusted) {
  enum { PF_FROZEN = 0x10000 };  // before 6.1; later kernels set this bit only for kernel threads
  return state & TASK_FROZEN || FIELD(is_trusted, task, flags) & PF_FROZEN;
}

// Returns the blocked_cause or SLEEP_IN_* value of a task for which may_be_blocked() is true.
// in_iowait alone would not do: a task that waits on an idle io_uring sets in_iowait too, but
// sleeps interruptibly.
static __always_inline __u32 kind_of_sleep(struct task_struct* task, __u64 address, __u32 state,
                                           __u64 css_set, const struct sleeper* sleeper,
                                           _Bool is_trusted) {
  if (is_frozen_by_v1(task, state, is_trusted)) {
    if (walk_of_freeze != walk_number) walk_of_freeze = walk_number;
    return BLOCKED_STOPPED;
  }
  if (!(state & TASK_UNINTERRUPTIBLE)) return BLOCKED_STOPPED;
  if (FIELD(is_trusted, task, reclaim_state)) return BLOCKED_RECLAIM;
  if (BIT_FIELD(is_trusted, task, in_iowait)) {
    // The balance_dirty_pages tracepoint fires whether or not the task then pauses, and the kernel
    // resets nr_dirtied afterwards. So if nr_dirtied still has the value that on_dirty_balance()
    // saw, this sleep is the pause.
    if (state & TASK_WAKEKILL && sleeper->dirtied_at_balance &&
        sleeper->dirtied_at_balance == FIELD(is_trusted, task, nr_dirtied))
      return BLOCKED_DIRTY_PAGES;
    return BLOCKED_IO;
  }
  if (is_trusted && is_in_sync_call(task)) return SLEEP_IN_SYNC;
  if (!(state & TASK_WAKEKILL)) return BLOCKED_KERNEL;
  if (waits_for_vfork(address)) return SLEEP_IN_VFORK;
  return is_above_memory_high(css_set) ? BLOCKED_MEMORY_HIGH : BLOCKED_KERNEL;
}

GLOBAL charge_sleeps(__u32 workload_id, __u64 sleep, __u64 amount, __u64 count) {
  struct blocking_account* account = account_of(workload_id);
  __u64 cause = sleep == SLEEP_IN_SYNC ? BLOCKED_IO : sleep;
  barrier_var(cause);
  if (!account || cause >= BLOCKED_CAUSES) return 0;
  __sync_fetch_and_add(&account->blocked[cause], amount);
  return cause == BLOCKED_IO ? blame_for_io_wait(workload_id, amount, count, sleep == SLEEP_IN_SYNC)
                             : 0;
}

// Records the start of a sleep. `task` is the task that sched_switch is switching out, and
// may_be_blocked() must be true for it.
static __always_inline void begin_sleep(struct hook_state* hook, struct task_struct* task,
                                        __u32 state, __u64 now) {
  const __u64 address = as_number(hook, task);
  struct sleeper* sleeper = find_or_add_sleeper(thread_key(address, task->start_time));
  if (!sleeper) return;
  sleeper->sleep = kind_of_sleep(task, address, state, as_number(hook, task->cgroups), sleeper, 1);
  sleeper->dirtied_at_balance = sleeper->found_frozen_in = 0;
  sleeper->run_delay = task->sched_info.run_delay;
  sleeper->since = now;
  barrier();  // charge_ongoing_sleep() on another CPU must not see the new `switches` with the old
              // `since`
  sleeper->switches = task->nvcsw;
}

// Whether the task that is being switched in may have been blocked. Testing the kernel's own flags
// saves a map lookup at most switches. The cgroup v1 freezer sets neither flag, so every task is
// looked up if a v1 freeze has been seen since the previous walk began.
static __always_inline int may_have_been_blocked(const struct task_struct* task) {
  return BPF_CORE_READ_BITFIELD(task, sched_contributes_to_load) ||
         BPF_CORE_READ_BITFIELD(task, frozen) || walk_number - walk_of_freeze < 2;
}

// Charges the sleep of a task that is being switched in. The sleep ended when the task was
// enqueued, at last_queued. A migration since then has advanced last_queued and added the same time
// to run_delay, so the increase of run_delay is subtracted.
static __always_inline void end_sleep(struct hook_state* hook, const struct task_struct* task,
                                      __u64 now) {
  const __u64 key = thread_key(as_number(hook, task), task->start_time);
  struct sleeper* sleeper = bpf_map_lookup_elem(&sleepers, &key);
  if (!sleeper || !sleeper->since) return;
  const __u64 woken_at =
      (task->sched_info.last_queued ?: now) - (task->sched_info.run_delay - sleeper->run_delay);
  const __s64 length = woken_at - sleeper->since;
  sleeper->since = 0;
  if (length <= 0 || sleeper->switches != (__u32)task->nvcsw || sleeper->found_frozen_in) return;
  const __u32 workload_id = workload_of_sleeper(sleeper, as_number(hook, task->cgroups));
  if (!is_workload_id(workload_id)) return;
  const __u64 sleep = sleeper->sleep;
  struct tally* tally = slot_for_tally(hook, workload_id, sleep);
  if (holds_other_sums(tally, workload_id, sleep))
    charge_sleeps(tally->workload_id, tally->item, tally->amount, tally->count);
  add_to_tally(tally, workload_id, sleep, length);
  if (!is_due(tally, now)) return;
  charge_sleeps(workload_id, sleep, tally->amount, tally->count);
  empty_tally(tally, now);
}

// Charges the thread's sleep up to `now`, if the thread is blocked.
//
// If begin_sleep() didn't see the sleep start, the sleep counts from `now` on. That happens if the
// sleep began before this program was loaded, or if the cgroup v1 freezer froze a sleeping thread
// without waking it. Such a frozen thread is also thawed without a context switch, so its time is
// charged only between two consecutive walks that both find it frozen.
GLOBAL charge_ongoing_sleep(__u64 address, __u64 now) {
  struct task_struct* task = (void*)address;
  const __u32 state = state_of_task(task, 0);
  if (!may_be_blocked(task, state, 0)) return 0;
  const __u32 switches = BPF_CORE_READ(task, nvcsw);
  const __u64 css_set = (__u64)BPF_CORE_READ(task, cgroups);
  struct sleeper* sleeper =
      find_or_add_sleeper(thread_key(address, BPF_CORE_READ(task, start_time)));
  if (!sleeper) return 0;
  const __u32 sleep = kind_of_sleep(task, address, state, css_set, sleeper, 0);
  const __u64 since = sleeper->since;
  const _Bool was_thawed = sleeper->found_frozen_in && sleeper->found_frozen_in + 1 < walk_number;
  if (!since || sleeper->switches != switches || was_thawed) {
    if (state_of_task(task, 0) != state || BPF_CORE_READ(task, nvcsw) != switches) return 0;
    sleeper->sleep = sleep;
    sleeper->found_frozen_in = state & TASK_FROZEN ? walk_number : 0;
    sleeper->run_delay = BPF_CORE_READ(task, sched_info.run_delay);
    sleeper->since = now;
    sleeper->switches = switches;
    return 0;
  }
  if (sleeper->found_frozen_in) sleeper->found_frozen_in = walk_number;
  if (now <= since) return 0;
  __sync_fetch_and_add(&sleeper->since, now - since);
  // If the thread has woken meanwhile, end_sleep() may have charged the same time.
  if (state_of_task(task, 0) != state || BPF_CORE_READ(task, nvcsw) != switches) return 0;
  return charge_sleeps(workload_of_sleeper(sleeper, css_set), sleeper->sleep, now - since, 1);
}
