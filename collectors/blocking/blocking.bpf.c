// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Measures how long each workload's threads are blocked (uninterruptible, frozen or stopped) or in
// memory reclaim, by cause. Also attributes a workload's I/O waits and page cache evictions to the
// workloads that caused them. The program doesn't need PSI. It never counts a thread that is just
// waiting for work, in an ordinary interruptible sleep or in TASK_IDLE.
//
//   sched_switch --> begin_sleep(), end_sleep() -> tally --+-> charge_sleeps() --> the account
//   walk_threads() --> charge_ongoing_sleep() -------------+         |                  ^
//                                                                    v                  |
//   block_rq_complete -> tally -> the disk's floors and scores -> blame() --------------+
//   a page's eviction -> tally ------------------------------------^
//
// sleep      An interval in which a thread is uninterruptible, frozen or stopped.
// account    A workload's totals, which all CPUs share and user space maps: see blocking_account.
// tally      A per-CPU buffer that sums a workload's latest sleeps, requests or evictions.
// floor      A disk's baseline latency: what a request takes when the disk is uncontended.
// scores     Decaying sums of each workload's recent use of a disk.
// walk       A pass over all threads, which charges the sleeps that are still in progress.
//            Otherwise a thread that never wakes, as on a hung mount, would never be counted.
//
// accounts.bpf.h has the accounts and the tallies, sleeps.bpf.h classifies sleeps, disks.bpf.h
// attributes I/O waits to culprits, and owners.bpf.h finds the workload of a page or a request.
// docs/dev/blocking.md has the measured error.
#include "collectors/blocking/sleeps.bpf.h"
#include "collectors/bpf/has_run.h"
#include "collectors/bpf/switch_chain.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

const volatile __u64 page_bytes = 4096;  // set before loading

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempt, struct task_struct* previous, struct task_struct* next) {
  const __u32 state = preempt ? 0 : state_of_task(previous, 1);
  const _Bool begins = may_be_blocked(previous, state, 1), ends = may_have_been_blocked(next);
  struct hook_state* hook = begins || ends ? state_of_hook(HOOK_SWITCH) : 0;
  if (hook) {
    const __u64 now = next->se.cfs_rq->rq->clock;
    if (begins) begin_sleep(hook, previous, state, now);
    if (ends) end_sleep(hook, next, now);
  }
  return run_next_on_switch(ctx);
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(on_request, const struct request* request, int error, __u32 bytes) {
  count_request(request, bytes);
  return 0;
}

// The next four programs name no tracepoint in their SEC(). User space attaches them, and skips any
// tracepoint that this kernel lacks: see BlockingProgram::attach_optional_hooks().

SEC("raw_tp")
int BPF_PROG(on_dirty_balance) {
  const struct task_struct* task = (void*)bpf_get_current_task();
  struct sleeper* sleeper = current_sleeper();
  if (sleeper) sleeper->dirtied_at_balance = BPF_CORE_READ(task, nr_dirtied);
  return 0;
}

static __always_inline __u64 all_switches_of(const struct task_struct* task) {
  return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

SEC("raw_tp")
int BPF_PROG(on_reclaim_start) {
  const struct task_struct* task = (void*)bpf_get_current_task();
  struct sleeper* sleeper = current_sleeper();
  if (!sleeper) return 0;
  sleeper->reclaim_switches = all_switches_of(task);
  sleeper->reclaim_runtime = BPF_CORE_READ(task, se.sum_exec_runtime);
  sleeper->reclaim_began = bpf_ktime_get_ns();
  return 0;
}

// Charges the on-CPU time of a direct reclaim, memcg reclaim or compaction. on_switch() charges any
// time that the thread slept meanwhile.
SEC("raw_tp")
int BPF_PROG(on_reclaim_end) {
  const struct task_struct* task = (void*)bpf_get_current_task();
  struct sleeper* sleeper = current_sleeper();
  if (!sleeper || !sleeper->reclaim_began) return 0;
  __u64 length = bpf_ktime_get_ns() - sleeper->reclaim_began;
  sleeper->reclaim_began = 0;
  // The kernel updates sum_exec_runtime only at a context switch or a tick. So the elapsed time is
  // used, and is capped by the run time only if the task was switched out during the reclaim.
  if (all_switches_of(task) != sleeper->reclaim_switches)
    length = smaller(length, BPF_CORE_READ(task, se.sum_exec_runtime) - sleeper->reclaim_runtime);
  struct blocking_account* account =
      account_of(workload_of_sleeper(sleeper, (__u64)BPF_CORE_READ(task, cgroups)));
  if (!account) return 0;
  __sync_fetch_and_add(&account->blocked[BLOCKED_RECLAIM], length);
  __sync_fetch_and_add(&account->reclaim_on_cpu, length);
  return 0;
}

static __always_inline __u64 order_of(const struct page* page) {
  const struct folio* folio = (void*)page;
  const struct page* tail = (void*)((__u64)page + bpf_core_type_size(struct page));
  if (!(word_at(page, 0) >> bpf_core_enum_value(enum pageflags, PG_head) & 1)) return 0;
  if (bpf_core_field_exists(folio->_folio_order)) return BPF_CORE_READ(folio, _folio_order);
  if (bpf_core_field_exists(tail->compound_order)) return BPF_CORE_READ(tail, compound_order);
  return bpf_core_field_exists(folio->_flags_1) ? BPF_CORE_READ(folio, _flags_1) & 0xFF : 0;
}

// Runs when a page leaves the page cache. If the current task is reclaiming another workload's
// page, blames the current task's workload for the eviction. kswapd belongs to no workload, so its
// evictions count in the victim's total but name no culprit.
SEC("raw_tp")
int BPF_PROG(on_page_removal, __u64 address) {
  const struct page* page = (void*)address;  // or a folio
  const struct task_struct* task = (void*)bpf_get_current_task();
  struct hook_state* hook = state_of_hook(HOOK_EVICTION);
  if (!hook || !BPF_CORE_READ(task, reclaim_state)) return 0;  // the file is being truncated
  const __u32 victim_id = owner_of_page(hook, page);
  if (!is_workload_id(victim_id)) return 0;
  const __u64 css_set = (__u64)BPF_CORE_READ(task, cgroups);
  struct cached_workload* cached = slot_for_owner(hook, css_set);
  const __u32 evictor = CACHED_WORKLOAD(cached, css_set, workload_of_css_set(css_set));
  if (evictor == victim_id) return 0;
  const __u64 now = BPF_CORE_READ(task, se.cfs_rq, rq, clock);
  struct tally* tally = slot_for_tally(hook, victim_id, evictor);
  if (holds_other_sums(tally, victim_id, evictor))
    blame(tally->workload_id, HARM_EVICTION, tally->item, tally->amount);
  add_to_tally(tally, victim_id, evictor, page_bytes << order_of(page));
  if (!is_due(tally, now)) return 0;
  blame(victim_id, HARM_EVICTION, evictor, tally->amount);
  empty_tally(tally, now);
  return 0;
}

// The cursor of walk_threads(): the addresses of a node in the kernel's circular list of processes
// (task_struct.tasks), and of a node in that process's list of threads. The lists are walked
// directly because a BPF task iterator would see only the tasks of the daemon's PID namespace.
__u64 process_node, thread_node;

static __always_inline __u64 threads_of(__u64 node) {
  const struct task_struct* process = (void*)(node - OFFSET_OF(struct task_struct, tasks));
  return (__u64)BPF_CORE_READ(process, signal) + OFFSET_OF(struct signal_struct, thread_head);
}

static __always_inline int is_in_list(__u64 node) {
  return next_in_list(previous_in_list(node)) == node;
}

// Settles the thread at the cursor and advances the cursor, to the next process if this one has no
// more threads. Returns 0 once the walk is back at the process node `first`.
GLOBAL visit_next_thread(__u64 first, __u64 now) {
  const __u64 head = threads_of(process_node);
  if (thread_node != head) {
    charge_ongoing_sleep(thread_node - OFFSET_OF(struct task_struct, thread_node), now);
    thread_node = next_in_list(thread_node);
    if (thread_node && thread_node != head) return 1;
  }
  process_node = next_in_list(process_node);
  thread_node = next_in_list(threads_of(process_node));
  return process_node && process_node != first;
}

// Charges the sleeps that are still in progress. Before reading the accounts, user space runs this
// program repeatedly: first with WALK_BEGINS, and then with the walk_stage that the previous
// run returned. RCU protects the task lists only during one run, so a run that resumes first checks
// that the cursor's nodes are still linked.
SEC("raw_tp")
int BPF_PROG(walk_threads, __u64 stage) {
  enum { THREADS_IN_RUN = 256 };
  const struct task_struct* task = (void*)bpf_get_current_task();
  const __u64 first =
      (__u64)BPF_CORE_READ(task, group_leader) + OFFSET_OF(struct task_struct, tasks);
  if (stage == WALK_BEGINS) ++walk_number;
  if (stage != WALK_GOES_ON) {
    process_node = first;
    thread_node = next_in_list(threads_of(first));
  } else if (!is_in_list(process_node) || !is_in_list(thread_node)) {
    return PROGRAM_HAS_RUN | WALK_LOST_PLACE;
  }
  const __u64 now = BPF_CORE_READ(task, se.cfs_rq, rq, clock);
  for (int i = 0; i < THREADS_IN_RUN; ++i) {
    if (!visit_next_thread(first, now)) return PROGRAM_HAS_RUN | WALK_IS_DONE;
  }
  return PROGRAM_HAS_RUN | WALK_GOES_ON;
}
