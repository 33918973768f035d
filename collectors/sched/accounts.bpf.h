// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Each CPU buffers its wait and run times, and flushes them to the workloads' shared accounts every
// 10 ms. A workload that switches fast on many CPUs thus doesn't make the CPUs contend for its
// account's cache lines.
//
// A tracing program can take no lock, and older kernels have no compare-and-swap. Totals are added
// atomically. If two CPUs reset the same cell of a ring for a new step at once, one amount is left
// out of a peak, but no value is ever too high.
#pragma once

#include "collectors/sched/state.bpf.h"

static __always_inline void add_to_ring(__u64* ring, __u64 step, __u32 value_bits, __u64 amount) {
  __u64* cell = &ring[step % RING_CELLS];
  const __u64 held = *cell >> value_bits;
  if (held > step) return;
  if (held < step) *cell = step << value_bits;
  __sync_fetch_and_add(cell, amount);
  // Prepare the next cell now, because all CPUs reach the next step at once and would race for it.
  __u64* next = &ring[(step + 1) % RING_CELLS];
  if (*next >> value_bits <= step) *next = (step + 1) << value_bits;
}

static __always_inline void raise_peak(__u64* peaks, __u64 time, __u32 value) {
  const __u64 step = time / peak_step_ns;
  const __u64 cell = step << PEAK_VALUE_BITS | value;
  if (peaks[step % RING_CELLS] < cell) peaks[step % RING_CELLS] = cell;
}

static __always_inline void add_load(struct sched_account* account, __u64 step, __u64 ns) {
  if (!keeps_load) return;
  add_to_ring(account->loads, step / (LOAD_STEP_NS / RUN_STEP_NS), LOAD_VALUE_BITS, ns / 1000);
}

static __always_inline void add_run(struct sched_account* account, __u64 step, __u64 ns) {
  if (!peak_step_ns) return;
  add_to_ring(account->runs, step, RUN_VALUE_BITS, ns / 1000);
  __u64 sum = 0;
  for (__u64 back = 0; back < RUN_STEPS_IN_PEAK; ++back) {
    const __u64 cell = account->runs[(step - back) % RING_CELLS];
    if (cell >> RUN_VALUE_BITS == step - back) sum += cell & ((1 << RUN_VALUE_BITS) - 1);
  }
  raise_peak(account->cpu_peaks, step * RUN_STEP_NS, sum);
}

GLOBAL add_whole_step(__u32 workload_id, __u64 step) {
  struct sched_account* account = account_of(workload_id);
  if (account) add_run(account, step, RUN_STEP_NS);
  return 0;
}

// Records `count` full steps of run time, which end where step number `end` begins. This is for a
// task that kept its CPU throughout those steps, with no tick or context switch.
GLOBAL add_whole_steps(__u32 workload_id, __u64 end, __u64 count) {
  const __u64 steps_in_load = LOAD_STEP_NS / RUN_STEP_NS;
  struct sched_account* account = account_of(workload_id);
  if (!account) return 0;
  for (__u64 back = RUN_STEPS_IN_PEAK; back > 0; --back) {
    if (back <= count) add_whole_step(workload_id, end - back);
  }
  for (__u64 i = 0; keeps_load && i < RING_CELLS - 1 && count > 0; ++i) {
    const __u64 part = smaller(count, (end - 1) % steps_in_load + 1);
    add_load(account, end - 1, part * RUN_STEP_NS);
    end -= part;
    count -= part;
  }
  return 0;
}

static __always_inline void add_latency(__u32 workload_id, __u64 item, __u64 amount) {
  const __u32 index = index_of(workload_id);
  struct sched_latencies* kept = keeps_latencies ? bpf_map_lookup_elem(&latencies, &index) : 0;
  if (!kept) return;
  if (item == ITEM_LATENCY_SUM) {
    __sync_fetch_and_add(&kept->sum, amount);
  } else {
    __sync_fetch_and_add(&kept->bins[(item - ITEM_FIRST_BIN) % LATENCY_BINS], amount);
  }
}

GLOBAL flush_amount(__u32 workload_id, __u64 item, __u64 amount, __u64 step) {
  struct sched_account* account = account_of(workload_id);
  if (!account) return 0;
  if (item >= ITEM_LATENCY_SUM && !is_workload_id(item)) {
    add_latency(workload_id, item, amount);
    return 0;
  }
  add_load(account, step, amount);
  if (item < WAIT_CAUSES) {
    __sync_fetch_and_add(&account->waits[item], amount);
  } else if (item == ITEM_RUN) {
    add_run(account, step, amount);
  } else if (item == workload_id) {
    __sync_fetch_and_add(&account->waits[WAIT_SELF], amount);
  } else {
    __sync_fetch_and_add(&account->waits[WAIT_NEIGHBOR], amount);
    struct sched_account* culprit = account_of(item);
    if (culprit) __sync_fetch_and_add(&culprit->caused, amount);
    add_blame(&account->culprits, item, amount >> CULPRIT_UNIT_BITS,
              step / (1000 * 1000 * 1000 / RUN_STEP_NS));
  }
  return 0;
}

GLOBAL flush_pending(void) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  for (__u32 i = 0; i < 1 << PENDING_BITS; ++i) {
    struct pending* pending = &state->pending[i];
    if (!pending->workload_id) continue;
    flush_amount(pending->workload_id, pending->item, pending->amount, state->step);
    pending->workload_id = 0;
  }
  state->pending_run = 0;
  return 0;
}

// Each pair of a workload and an item hashes to two slots in the buffer, so that two pairs that
// collide and alternate don't keep evicting each other.
static __always_inline struct pending* place_of(struct cpu_state* state, __u32 workload_id,
                                                __u32 item, int second) {
  const __u64 hash = ((__u64)workload_id << 32 | item) * 0x9E3779B97F4A7C15ULL;
  return &state->pending[second ? (hash >> 32) % (1 << PENDING_BITS) : hash >> (64 - PENDING_BITS)];
}

// Adds `amount` to the buffer's slot for this workload and item. Returns 0 if the pair has no slot.
static __always_inline int add_to_pending(struct cpu_state* state, __u32 workload_id, __u32 item,
                                          __u64 amount) {
#pragma unroll
  for (int second = 0; second < 2; ++second) {
    struct pending* place = place_of(state, workload_id, item, second);
    if (place->workload_id != workload_id || place->item != item) continue;
    place->amount += amount;
    return 1;
  }
  return 0;
}

GLOBAL charge(__u32 workload_id, __u32 item, __u64 amount) {
  struct cpu_state* state = this_cpu();
  if (!state || add_to_pending(state, workload_id, item, amount)) return 0;
  struct pending* place = place_of(state, workload_id, item, 0);
  if (place->workload_id) place = place_of(state, workload_id, item, 1);
  if (place->workload_id) flush_amount(place->workload_id, place->item, place->amount, state->step);
  *place = (struct pending){workload_id, item, amount};
  return 0;
}

// As charge(), with the common case inlined. This is for the path of every context switch, where a
// function call costs more than the addition.
static __always_inline void charge_inline(struct cpu_state* state, __u32 workload_id, __u32 item,
                                          __u64 amount) {
  if (!add_to_pending(state, workload_id, item, amount)) charge(workload_id, item, amount);
}
