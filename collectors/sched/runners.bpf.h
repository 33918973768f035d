// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Splits an interval of a thread's wait among the runners that had the CPU during that interval.
// sched.bpf.c defines "runner" and "slice". `victim` is the ID of the waiting thread's workload.
//
// With many runnable threads, each slice overlaps the wait of every thread, so the cost of visiting
// all slices would be quadratic in the number of threads. A token bucket therefore limits the
// visits: a CPU earns credit with each switch and with time, and spends one credit for each slice.
// If the CPU lacks the credit for a wait, or the wait overlaps more than MAX_SLICES slices, the
// runner is instead sampled at evenly spaced times with a random offset. That estimate is unbiased.
#pragma once

#include "collectors/sched/accounts.bpf.h"

enum {
  FREE_SLICES = 4,  // a wait that overlaps at most this many slices costs no credit
  CREDIT_PER_SLICE = 2,
  NS_PER_CREDIT = 8192,
  MAX_CREDIT = 2048,
  MAX_SLICES = 64,  // the most slices that are visited for one wait
  // How many samples a sampled wait gets: MANY_SAMPLES if the CPU has the credit for MAX_SLICES
  // slices, and otherwise FEW_SAMPLES.
  MANY_SAMPLES = 16,
  FEW_SAMPLES = 2,
  SLICES_IN_BATCH = 16,
};

// Returns the sequence number of the slice that contains `time`, or of the oldest slice in the ring
// if `time` is earlier.
GLOBAL find_slice(__u32 cpu, __u32 head, __u64 time) {
  const struct cpu_state* state = state_of(cpu);
  if (!state) return 0;
  __u32 number = head - (SLICES - 1);
  for (__u32 half = SLICES / 2; half > 0; half /= 2) {
    // Without a branch, since the verifier would explore a path for each slice.
    number += half & ~(__u32)((__s64)(time - slice_at(state, number + half)->start) >> 63);
  }
  return number;
}

// Charges the wait between `from` and `to` to the runners of up to `most` slices, from slice
// `number` backwards. Returns whether an earlier part of the wait remains to be charged.
static __always_inline int charge_slices(const struct cpu_state* state, __u32 number, __u32 most,
                                         __u32 victim, __u64 from, __u64 to) {
  for (__u32 back = 0; back < most; ++back) {
    const struct slice* slice = slice_at(state, number - back);
    const __u64 start = slice->start;
    if (!start) return 0;  // the rest of the wait predates this program
    if (start >= to) continue;
    charge(victim, slice->runner, to - larger(start, from));
    if (start <= from) return 0;
    to = start;
  }
  return 1;
}

GLOBAL charge_batch(__u32 cpu, __u32 number, __u32 victim, __u64 from, __u64 to) {
  const struct cpu_state* state = state_of(cpu);
  return state ? charge_slices(state, number, SLICES_IN_BATCH, victim, from, to) : 0;
}

GLOBAL take_credit(__u32 slices) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  const __u64 periods = state->charged_until / NS_PER_CREDIT;
  const __u64 earned = CREDIT_PER_SLICE * (__u64)(state->head - state->credited_head) + periods -
                       state->credited_periods;
  state->credited_head = state->head;
  state->credited_periods = periods;
  state->credit = smaller(state->credit + earned, MAX_CREDIT);
  if (state->credit < slices || state->work >= WORK_BUDGET) return 0;
  state->credit -= slices;
  state->work += slices * WORK_FOR_SLICE;
  return 1;
}

GLOBAL share_long_wait(__u32 cpu, __u32 victim, __u64 from, __u64 to) {
  const struct cpu_state* state = state_of(cpu);
  if (!state) return 0;
  const __u32 head = state->head;
  const __u32 first = find_slice(cpu, head, from);
  const __u64 known_from = smaller(larger(slice_at(state, first)->start, from), to);
  if (known_from > from) charge(victim, WAIT_UNKNOWN, known_from - from);
  if (known_from == to) return 0;
  from = known_from;

  __u32 last = slice_at(state, head)->start < to ? head : find_slice(cpu, head, to - 1);
  const __u32 slices = last - first + 1;
  const int has_credit = take_credit(smaller(slices, MAX_SLICES));
  if (has_credit && slices <= MAX_SLICES) {
    for (int i = 0; i < MAX_SLICES / SLICES_IN_BATCH && charge_batch(cpu, last, victim, from, to);
         ++i) {
      last -= SLICES_IN_BATCH;
      to = slice_at(state, last + 1)->start;
    }
    return 0;
  }
  const __u64 samples = has_credit ? MANY_SAMPLES : FEW_SAMPLES;
  const __u64 length = to - from, part = length / samples;
  const __u64 offset = part * (bpf_get_prandom_u32() >> 16) >> 16;
  for (__u64 i = 0; i < MANY_SAMPLES && i < samples; ++i) {
    const struct slice* slice = slice_at(state, find_slice(cpu, head, from + i * part + offset));
    if (slice->start) charge(victim, slice->runner, i == 0 ? part + length % samples : part);
  }
  return 0;
}

// Charges a wait that lies within the latest FREE_SLICES slices, and returns 1. For a longer wait,
// charges nothing and returns 0.
GLOBAL share_short_wait(__u32 cpu, __u32 victim, __u64 from, __u64 to) {
  const struct cpu_state* state = state_of(cpu);
  if (!state) return 0;
  const __u32 head = state->head;
  if (slice_at(state, head - (FREE_SLICES - 1))->start > from) return 0;
  charge_slices(state, head, FREE_SLICES, victim, from, to);
  return 1;
}

static __always_inline void share_among_runners(__u32 cpu, __u32 victim, __u64 from, __u64 to) {
  if (!share_short_wait(cpu, victim, from, to)) share_long_wait(cpu, victim, from, to);
}
