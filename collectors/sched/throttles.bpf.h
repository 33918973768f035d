// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Records when quotas throttled each cfs_rq, and finds the spans that overlap a thread's wait.
//
// CFS throttling has no tracepoint, and need not begin or end with a context switch. But throttling
// ends in cfs_bandwidth's period_timer or slack_timer. On entry to either timer, throttled_cfs_rq
// still lists each throttled cfs_rq, whose throttled_clock tells when its throttling began. Since
// Linux 6.6 throttled_clock is 0 until the throttling has stopped a task.
//
// The first EXACT_QUEUES cfs_rqs on that list get a record each. If the list is longer, the
// cfs_bandwidth also gets one "wide" record, which applies on every CPU and starts at the earliest
// start among those records. The quota was exhausted by that time, so a later wait on any CPU can
// be charged to the quota: a thread that got its CPU sooner would only have been throttled sooner.
#pragma once

#include "collectors/bpf/sets.h"
#include "collectors/sched/accounts.bpf.h"

enum {
  EXACT_QUEUES = 16,
  THROTTLE_SET_BITS = 10,
  CLOCK_SKEW_NS = 200 * 1000,
};

// The last two intervals in which a cfs_rq was throttled.
struct throttle {
  __u64 key;  // the address of the cfs_rq, or of the cfs_bandwidth for a wide record
  __u64 start, end, earlier_start, earlier_end;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // by a hash of the key
  __type(key, __u32);
  __type(value, struct throttle[RECORDS_IN_SET]);
  __uint(max_entries, 1 << THROTTLE_SET_BITS);
} throttles SEC(".maps");

// The latest `end` and `earlier_end` of any wide record.
__u64 last_wide_unthrottle, earlier_wide_unthrottle;

// Returns the record with this key. If there is none, returns the record to replace: the one in the
// key's set whose throttling ended first.
static __always_inline struct throttle* place_of_throttle(__u64 key) {
  return FIND_OR_OLDEST(throttles, THROTTLE_SET_BITS, struct throttle, key, end);
}

// Records that the throttling of the cfs_rq at `address` ends at the CLOCK_MONOTONIC time `time`.
// `key` is the same address, except for a wide record.
GLOBAL note_unthrottle(__u64 key, __u64 address, __u64 time) {
  const struct cfs_rq* queue = (void*)address;
  struct cpu_state* there = state_of(BPF_CORE_READ(queue, rq, cpu));
  if (!there || !there->rq || !bpf_core_field_exists(queue->throttled_clock)) return 0;
  struct throttle throttle = {key, BPF_CORE_READ(queue, throttled_clock),
                              estimate_clock(there, time)};
  struct throttle* past = place_of_throttle(key);
  if (!past || !throttle.start) return 0;  // the throttling has not yet stopped any task
  if (past->key == key) {
    const _Bool goes_on = past->start == throttle.start;
    // With a short CFS period, the cfs_rq could be throttled twice more before the next sweep is
    // due, and only two intervals are kept. So make a sweep due now.
    if (!goes_on && past->end > there->swept_at) there->swept_at = 0;
    throttle.earlier_start = goes_on ? past->earlier_start : past->start;
    throttle.earlier_end = goes_on ? past->earlier_end : past->end;
  }
  *past = throttle;
  there->last_unthrottle = throttle.end;
  if (key == address) return 0;
  last_wide_unthrottle = throttle.end;
  earlier_wide_unthrottle = larger(earlier_wide_unthrottle, throttle.earlier_end);
  return 0;
}

// Call on entry to a timer of the cfs_bandwidth at the address `bandwidth`.
static __always_inline void note_unthrottles(__u64 bandwidth) {
  const __u64 head = bandwidth + OFFSET_OF(struct cfs_bandwidth, throttled_cfs_rq);
  const __u64 time = bpf_ktime_get_ns();
  __u64 node = next_in_list(head);
  __u64 earliest_queue = 0, earliest_clock = ~0ULL;
  for (__u32 i = 0; i < EXACT_QUEUES; ++i, node = next_in_list(node)) {
    if (!node || node == head) return;
    const struct cfs_rq* queue = (void*)(node - OFFSET_OF(struct cfs_rq, throttled_list));
    note_unthrottle((__u64)queue, (__u64)queue, time);
    const __u64 clock = BPF_CORE_READ(queue, throttled_clock);
    if (!clock || clock >= earliest_clock) continue;
    earliest_clock = clock;
    earliest_queue = (__u64)queue;
  }
  if (!node || node == head) return;
  // If throttled_clock was 0 in all of those cfs_rqs, none has stopped a task. Fall back to the
  // cfs_rq that was throttled last, which is the likeliest to have stopped one.
  if (!earliest_queue)
    earliest_queue = previous_in_list(head) - OFFSET_OF(struct cfs_rq, throttled_list);
  note_unthrottle(bandwidth, earliest_queue, time);
}

// Whether a throttling that ended after `time` may have applied to a thread of this CPU.
static __always_inline int was_unthrottled_after(const struct cpu_state* state, __u64 time) {
  return state->last_unthrottle > time || last_wide_unthrottle > time;
}

static __always_inline void add_span(struct cpu_state* state, __u64 start, __u64 end,
                                     _Bool is_own) {
  const __u64 count = state->span_count;
  if (count >= MAX_SPANS) return;
  state->spans[count] = (struct span){start, end, is_own};
  state->span_count = count + 1;
}

// Bit flags, so that the results for several cfs_rqs can be combined with |.
enum { NO_QUOTA = 0, OWN_QUOTA = 1, PARENT_QUOTA = 2 };

// Returns NO_QUOTA if the cfs_rq at `address` has no quota, OWN_QUOTA if its cgroup is part of the
// workload `victim`, and otherwise PARENT_QUOTA.
GLOBAL owner_of_quota(__u64 address, __u32 victim) {
  struct cfs_rq* queue = (void*)address;
  if (!bpf_core_field_exists(queue->throttled_clock) ||
      !BPF_CORE_READ_BITFIELD_PROBED(queue, runtime_enabled))
    return NO_QUOTA;
  const __u64 cgroup = (__u64)BPF_CORE_READ(queue, tg, css.cgroup);
  return workload_of_cgroup(cgroup, quota_hierarchy) == victim ? OWN_QUOTA : PARENT_QUOTA;
}

// Looks up the throttle record for `key`, and adds its intervals that end after `from` to
// cpu_state.spans. `address` is the cfs_rq whose quota the record describes.
GLOBAL add_recorded_spans(__u64 key, __u64 address, __u32 victim, __u64 from) {
  struct cpu_state* state = this_cpu();
  const struct throttle* past = place_of_throttle(key);
  if (!state || !past || past->key != key || past->end <= from) return 0;
  const _Bool is_own = owner_of_quota(address, victim) == OWN_QUOTA;
  add_span(state, past->start, past->end, is_own);
  if (past->earlier_end > from) add_span(state, past->earlier_start, past->earlier_end, is_own);
  return 0;
}

// Adds to cpu_state.spans the intervals that overlap `from` to `to` in which the cfs_rq at
// `address` was throttled by its own task_group's quota.
GLOBAL find_spans(__u64 address, __u32 victim, __u64 from, __u64 to) {
  struct cpu_state* state = this_cpu();
  struct cfs_rq* queue = (void*)address;
  if (!state || !bpf_core_field_exists(queue->throttled_clock)) return 0;
  if (!BPF_CORE_READ_BITFIELD_PROBED(queue, runtime_enabled)) return 0;
  const __u64 throttled_at = BPF_CORE_READ(queue, throttled_clock);
  if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled) && throttled_at)
    add_span(state, throttled_at, to, owner_of_quota(address, victim) == OWN_QUOTA);
  add_recorded_spans(address, address, victim, from);
  if (last_wide_unthrottle <= from) return 0;
  const __u64 group = (__u64)BPF_CORE_READ(queue, tg);
  return add_recorded_spans(group + OFFSET_OF(struct task_group, cfs_bandwidth), address, victim,
                            from);
}

// The unit of thread.throttle_mark is 2 to this power, in ns. The mark may wrap around.
enum { THROTTLE_MARK_BITS = 10 };

// Records that the thread is throttled on `queue`. When the throttling ends, the kernel adds its
// length to throttled_clock_self_time. Subtracting the mark from that sum then gives the time of
// the end.
static __always_inline void mark_throttled(struct thread* thread, const struct cfs_rq* queue) {
  thread->was_throttled = 1;
  if (!bpf_core_field_exists(queue->throttled_clock_self_time)) return;
  thread->throttle_mark = (BPF_CORE_READ(queue, throttled_clock_self_time) -
                           BPF_CORE_READ(queue, throttled_clock_self)) >>
                          THROTTLE_MARK_BITS;
}

// Adds the span of a throttling that on_timer() did not see end: writing a new quota unthrottles a
// cfs_rq without a timer, and some kernels run no BPF program while certain tasks have the CPU.
// Adds nothing if the end is unknown, or if both the workload and a cgroup above it have a quota.
GLOBAL find_unseen_span(__u32 victim, __u64 from, __u64 to) {
  struct cpu_state* state = this_cpu();
  if (!state || !bpf_core_field_exists(((struct cfs_rq*)0)->throttled_clock_self_time)) return 0;
  const struct sched_entity* entity = &((struct task_struct*)state->view.address)->se;
  const __u64 total = BPF_CORE_READ(entity, cfs_rq, throttled_clock_self_time);
  const __u64 length =
      (__u64)((__u32)((total - from) >> THROTTLE_MARK_BITS) - state->view.throttle_mark)
      << THROTTLE_MARK_BITS;
  if (length > to - from + CLOCK_SKEW_NS) return 0;
  __u32 owners = 0;
  for (int level = 0; entity && level < MAX_DEPTH; ++level) {
    owners |= owner_of_quota((__u64)BPF_CORE_READ(entity, cfs_rq), victim);
    entity = BPF_CORE_READ(entity, parent);
  }
  if (owners == OWN_QUOTA || owners == PARENT_QUOTA)
    add_span(state, from, from + length, owners == OWN_QUOTA);
  return 0;
}
