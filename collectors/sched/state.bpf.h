// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The settings and maps of sched.bpf.c.
#pragma once

#include "collectors/bpf/sets.h"
#include "collectors/bpf/workloads.bpf.h"
#include "collectors/sched/sched_maps.h"

// Most kernels allow 8 frames of GLOBAL functions, and the calls from a sweep to flush_amount() use
// all 8.

// Set before loading.
const volatile __u32 quota_hierarchy = IN_V2;  // the hierarchy with the cpu controller
const volatile __u8 explains_waits = 0;
const volatile __u8 keeps_load = 0;
const volatile __u64 peak_step_ns = 0;  // 0: no peaks
const volatile __u8 keeps_latencies = 0;
const volatile __u64 latency_bounds[LATENCY_BINS] = {};  // the longest wait in each bin, in ns

__u64 lost_threads;  // times that `threads` had no room

enum {
  SLICES = 1024,
  PENDING_BITS = 6,
  MAX_SPANS = 8,
  LIMBO_QUEUES = 16,
  COUNTED_THROTTLE_SETS = 16,
  MAX_ZONES = 8,
  // The most tasks that one load balancing pass moves: SCHED_NR_MIGRATE_BREAK.
  WATCHED_SLEEPERS = 32,
};

// The programs run with interrupts off, so one run must be short however many CPUs, threads and
// workloads there are. Each operation adds its cost to cpu_state.work, in units of about 100 ns
// with cold caches. Once cpu_state.work reaches the budget WORK_BUDGET, a flush or a sweep pauses
// until the CPU's next run of a program, and memory is not sampled.
enum {
  WORK_BUDGET = 96,
  WORK_FOR_SLICE = 1,
  WORK_FOR_POLL = 1,
  WORK_FOR_LRUVEC = 6,
  WORK_FOR_ACCOUNT = 4,
  WORK_FOR_WAITER = 8,
};

// A stretch in which a CPU had one runner. A slice ends where the next begins.
struct slice {
  __u64 start;  // 0 if unused
  __u32 runner;
};

// A buffered amount that has yet to go to an account.
struct pending {
  __u32 workload_id;  // 0 if unused
  __u32 item;         // the runner that caused a wait, or one of the ITEM_* values below
  __u64 amount;
};
enum {
  ITEM_STEAL = WAIT_CAUSES,  // this and the next three are in the order of sched_time
  ITEM_INTERRUPTS,
  ITEM_LOW_PRIORITY_WAIT,
  ITEM_REAL_TIME,
  ITEM_LATENCY_SUM,
  ITEM_FIRST_BIN,
  // Run time; the bits below this one hold the low bits of the step's number.
  ITEM_RUN = 1 << (WORKLOAD_INDEX_BITS - 1),
};

// An interval in which a cfs_rq was throttled. `is_own` is set if the quota belongs to the waiting
// workload, and not to a cgroup above the workload.
struct span {
  __u64 start, end;
  _Bool is_own;
};

// An interval of a workload's throttling on one CPU that has been added to the workload's demand.
// add_throttled_demand() uses it to count overlapping intervals once.
struct counted_throttle {
  __u32 workload_id;
  __u32 length;  // saturates at 4.3 s, which is more than the longest period of a quota
  __u64 end;
};

// A workload needs up to three records, because a wait can overlap three spans of a cfs_rq: the two
// in `throttles`, and one that has not ended.
struct counted_throttle_set {
  struct counted_throttle records[RECORDS_IN_SET];
  // The latest end of an evicted record. Any time before it may have been counted already.
  __u64 evicted_until;
};

// A copy of the fields of one task, which the comments call the "viewed" task. With the copy, the
// same code handles both a tracepoint's task argument, which is dereferenced directly, and a task
// that is known only by its address, which needs BPF_CORE_READ().
struct task_view {
  __u64 address, key, css_set;
  __u64 last_queued, run_delay;
  _Bool is_fair, is_low_priority, is_throttled, was_throttled;
  __u32 throttle_mark;
};

// The cursor of a sweep, which can span several runs of a program: see sweep.bpf.h.
struct sweep {
  __u64 head;           // the address of the list that is being walked; 0 between sweeps
  __u64 node, visited;  // the addresses of the node to visit next, and of the node before it
  __u64 started_at;
  __u32 offset;      // of the list's node in task_struct
  __u32 next_limbo;  // an index into cpu_state.limbo
  __u32 visits, restarts;
  _Bool has_skipped;  // some waiters may not have been visited
};

// The cursor and the running sum of a walk over a workload's lruvecs: see memory.bpf.h.
struct memory_walk {
  __u64 memcg;     // the address of the mem_cgroup to read next; 0 at the end
  __s64 inactive;  // pages
  __u32 node;      // an index into numa_nodes
  __s64 sizes[MAX_ZONES * NR_LRU_LISTS];  // a copy of one of the kernel's arrays
};

// Times are in ns on the CPU's rq->clock, as the kernel's run_delay is. Only the CPU itself writes
// its state, apart from last_unthrottle, swept_at, counted_throttles and the fields for tasks that
// were migrated asleep. The fields that every context switch uses come first.
struct cpu_state {
  __u64 rq;    // 0 until the CPU has been seen
  __u64 task;  // the address of the task that is running
  __u64 arrived_at;
  __u64 charged_until;   // run time has been charged up to this time
  __u64 step, step_end;  // of RUN_STEP_NS
  __u64 pending_run;     // run time that has been charged since the last flush began
  __u64 flush_due;       // 0 while a flush is under way
  __u64 swept_at;
  // The latest time at which a cfs_rq of this CPU was unthrottled, as recorded in `throttles`.
  __u64 last_unthrottle;
  __u64 sleepers_watched_until;  // 0 if none is watched
  __u64 steal, interrupts;       // rq->prev_steal_time_rq and prev_irq_time, as last charged
  __u64 pending_steal_irq_ns;  // steal and IRQ time not yet in a slice: see charge_steal_and_irq()
  _Bool runs_real_time;        // whether `task` has a real-time or deadline policy
  __u32 swept_head;
  __u32 head;  // the latest slice
  __u32 work;  // the cost of the current run of a program so far: see WORK_BUDGET
  struct task_view view;
  struct sweep sweep;

  __u64 recent_run;    // a sum of flushed run time, which decays by 1/8 in each step
  __u32 flush_cursor;  // the index in `pending` at which a paused flush resumes
  __u64 clock_offset;  // CLOCK_MONOTONIC minus the run queue's clock
  __u64 offset_taken_at;
  __u64 ticked_at, memory_sample_due;  // CLOCK_MONOTONIC
  // Every thread that was waiting on this CPU at this time has an entry in `threads`.
  __u64 waiters_known_at;
  __u64 migrated_at;  // the source CPU's rq->clock when this CPU last migrated a task
  _Bool is_flushing;
  __u64 soft_timer;  // the latest hrtimer whose handler ran with interrupts on
  struct memory_walk memory_walk;
  __u32 latest_sleeper;
  // Addresses of the tasks that were recently migrated while asleep, by this CPU or to this CPU.
  __u64 migrated_sleepers[WATCHED_SLEEPERS];
  __u32 span_count;
  struct span spans[MAX_SPANS];  // throttled intervals in the viewed task's wait
  // The viewed task's wait is charged backwards, and the part after this time is done.
  __u64 cursor;
  __u64 limbo[LIMBO_QUEUES];       // cfs_rqs whose throttled_limbo_list may have tasks
  __u64 credit, credited_periods;  // see runners.bpf.h
  __u32 credited_head;
  struct counted_throttle_set counted_throttles[COUNTED_THROTTLE_SETS];  // by workload ID
  struct pending pending[1 << PENDING_BITS];
  struct slice slices[SLICES];
};

struct thread {
  struct cached_workload runner;  // by css_set
  __u64 charged;           // the part of run_delay and the current wait that has been charged
  __u64 delay_at_arrival;  // run_delay when the thread last got a CPU
  __u64 moved_asleep_at;   // 0 once the thread has been seen awake
  _Bool was_throttled;     // whether the thread was throttled when it was last seen
  __u32 throttle_mark;     // valid if was_throttled: see mark_throttled()
};

// Sizes of 1 are placeholders, which user space sets before loading. The maps that this
// program writes are preallocated.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, __u32);
  __type(value, struct cpu_state);
  __uint(max_entries, 1);
} cpus SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct sched_account);
  __uint(max_entries, 1);
} accounts SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // indexed as `accounts`
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct sched_latencies);
  __uint(max_entries, 1);
} latencies SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);  // by task_view.key; threads that have ended age out
  __type(key, __u64);
  __type(value, struct thread);
  __uint(max_entries, 1);
} threads SEC(".maps");

static __always_inline struct cpu_state* state_of(__u32 cpu) {
  return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline struct cpu_state* this_cpu(void) {
  return state_of(bpf_get_smp_processor_id());
}

// Null if the account's index has been reused for another workload.
static __always_inline struct sched_account* account_of(__u32 workload_id) {
  const __u32 index = index_of(workload_id);
  struct sched_account* account = bpf_map_lookup_elem(&accounts, &index);
  return account && account->workload_id == workload_id ? account : 0;
}

static __always_inline const struct slice* slice_at(const struct cpu_state* state, __u64 number) {
  barrier_var(number);  // or the compiler may drop the bound, which older verifiers need
  return &state->slices[number % SLICES];
}

static __always_inline __u32 current_runner(const struct cpu_state* state) {
  return state->slices[state->head % SLICES].runner;
}

// Estimates the run queue's clock at the CLOCK_MONOTONIC time `time`. rq->clock itself may be stale
// between context switches.
static __always_inline __u64 estimate_clock(const struct cpu_state* state, __u64 time) {
  const struct rq* rq = (void*)state->rq;
  return larger(BPF_CORE_READ(rq, clock), time - state->clock_offset);
}
