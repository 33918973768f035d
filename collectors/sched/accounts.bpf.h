// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Each CPU buffers its wait and run times, and flushes them to the workloads' shared accounts every
// 40 ms, and sometimes before it goes idle. The CPUs' flushes are staggered. A workload that
// switches fast on many CPUs thus doesn't make the CPUs contend for its account's cache lines.
//
// A tracing program can take no lock, and older kernels have no compare-and-swap. Totals are added
// atomically. If two CPUs reset the same cell of a ring for a new step at once, one amount is left
// out of a peak, but no value is ever too high.
#pragma once

#include "collectors/sched/state.bpf.h"

enum {
  // Buffered run time must reach sched_account.runs while that ring still holds all the steps of
  // the peak windows that the run time belongs to.
  FLUSH_INTERVAL_NS = (RING_CELLS - RUN_STEPS_IN_PEAK - 2) * RUN_STEP_NS,
  FLUSH_STAGGER_NS = 1000 * 1000,  // between the flushes of one CPU and the next
  MAX_RUN_KEPT_WHILE_IDLE_NS = 1000 * 1000,
};

static __always_inline __u32 run_item(__u64 step) {
  return ITEM_RUN | (step & (ITEM_RUN - 1));
}

// Whether the CPU must flush its buffer before going idle. An idle CPU doesn't flush, so its
// buffered run time may become too old to count in a peak. But flushing on every entry to idle
// would write the shared accounts at most context switches. So a CPU may go idle with up to 1/32 of
// its recent run time unflushed, and at most 1 ms. This bounds a peak's relative error on any
// number of CPUs.
static __always_inline int must_flush_before_idle(const struct cpu_state* state) {
  return state->pending_run > smaller(state->recent_run / 32, MAX_RUN_KEPT_WHILE_IDLE_NS);
}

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
  // The verifier doesn't track the bound of a remainder, and a bounds check would add a branch for
  // it to explore in each window of add_run(). The mask never changes the index, but proves to the
  // verifier that the access stays within the account.
  __u64 index = step % PEAK_CELLS;
  barrier_var(index);
  index &= RING_CELLS - 1;
  if (peaks[index] < cell) peaks[index] = cell;
}

static __always_inline void add_load(struct sched_account* account, __u64 step, __u64 ns) {
  if (!keeps_load) return;
  add_to_ring(account->loads, step / (LOAD_STEP_NS / RUN_STEP_NS), LOAD_VALUE_BITS, ns / 1000);
}

// Returns the value, in µs, that a ring with RUN_VALUE_BITS holds for `step`. Returns 0 if the cell
// holds another step.
static __always_inline __u64 value_in_step(const __u64* ring, __u64 step) {
  barrier_var(step);  // or the compiler may drop the bound, which older verifiers need
  const __u64 value = ring[step % RING_CELLS] - (step << RUN_VALUE_BITS);
  // The mask is 0 if the cell holds another step. A branch here would make the verifier explore a
  // path for each cell of each window.
  __u64 other_step = value >> RUN_VALUE_BITS;
  barrier_var(other_step);
  return value & (__u64)((__s64)(other_step - 1) >> 63);
}

// `step` is CLOCK_MONOTONIC divided by DEMAND_STEP_NS.
static __always_inline void add_demand(struct sched_account* account, __u64 step, __u64 ns) {
  add_to_ring(account->demands, step, RUN_VALUE_BITS, ns / 1000);
  raise_peak(account->demand_peaks, step * DEMAND_STEP_NS, value_in_step(account->demands, step));
}

// Adds `ns` of run time to `step`, and updates the peaks. Every window that contains `step` is
// summed again, because other CPUs may already have flushed later steps.
static __always_inline void add_run(struct sched_account* account, __u64 step, __u64 ns) {
  if (!peak_step_ns) return;
  add_demand(account, step / RUN_STEPS_IN_PEAK, ns);
  add_to_ring(account->runs, step, RUN_VALUE_BITS, ns / 1000);
  for (__u64 ahead = 0; ahead < RUN_STEPS_IN_PEAK; ++ahead) {
    if (!value_in_step(account->runs, step + ahead)) continue;
    __u64 sum = 0;
    for (__u64 back = 0; back < RUN_STEPS_IN_PEAK; ++back)
      sum += value_in_step(account->runs, step + ahead - back);
    raise_peak(account->cpu_peaks, (step + ahead) * RUN_STEP_NS, sum);
  }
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

// Of the interval from `from` to `to`, adds to the demand only the part that lies in the interval's
// last step of DEMAND_STEP_NS. Both times are CLOCK_MONOTONIC.
GLOBAL add_step_of_demand(__u32 workload_id, __u64 from, __u64 to) {
  struct sched_account* account = account_of(workload_id);
  const __u64 step = (to - 1) / DEMAND_STEP_NS;
  if (account) add_demand(account, step, to - larger(from, step * DEMAND_STEP_NS));
  return 0;
}

// Adds the interval from `from` to `to`, both CLOCK_MONOTONIC, to the workload's demand. An empty
// or reversed interval adds nothing.
GLOBAL add_interval_of_demand(__u32 workload_id, __u64 from, __u64 to) {
  enum { STEPS_IN_LONGEST_PERIOD = 1000 * 1000 * 1000 / DEMAND_STEP_NS };
  struct cpu_state* state = this_cpu();
  for (int i = 0; state && i <= STEPS_IN_LONGEST_PERIOD && from < to; ++i) {
    state->work += WORK_FOR_ACCOUNT;
    add_step_of_demand(workload_id, from, to);
    to = (to - 1) / DEMAND_STEP_NS * DEMAND_STEP_NS;
  }
  return 0;
}

static __always_inline struct counted_throttle_set* counted_throttles_of(struct cpu_state* state,
                                                                         __u32 workload_id) {
  return &state->counted_throttles[workload_id % COUNTED_THROTTLE_SETS];
}

// Of the workload's counted_throttles on `cpu` that overlap or touch the interval from `from` to
// `to`, returns the index of the latest within its set. Returns RECORDS_IN_SET if there is none.
GLOBAL latest_counted_throttle(__u32 workload_id, __u32 cpu, __u64 from, __u64 to) {
  struct cpu_state* there = state_of(cpu);
  int latest = RECORDS_IN_SET;
  if (!there) return latest;
  const struct counted_throttle* set = counted_throttles_of(there, workload_id)->records;
#pragma unroll
  for (int i = 0; i < RECORDS_IN_SET; ++i) {
    if (set[i].workload_id != workload_id || set[i].end < from || set[i].end - set[i].length > to)
      continue;
    latest = i;
    from = set[i].end;
  }
  return latest;
}

// Adds an interval in which a thread was throttled on `cpu` to the workload's demand (run time plus
// throttled time). `from` and `to` are on that CPU's rq->clock. Threads that are throttled together
// on one CPU could have used only that one CPU. So only the gaps between the intervals that have
// been counted are added, and one merged record replaces the records of those intervals.
GLOBAL add_throttled_demand(__u32 workload_id, __u32 cpu, __u64 from, __u64 to) {
  struct cpu_state* there = state_of(cpu);
  if (!there || !peak_step_ns) return 0;
  struct counted_throttle_set* set = counted_throttles_of(there, workload_id);
  from = larger(from, set->evicted_until);
  if (from >= to) return 0;
  __u64 end = to;
  // Takes the overlapping records from the latest to the earliest. Each pass adds the gap between a
  // record's end and `to`, and then moves `to` back to that record's start.
  for (int i = 0; i < RECORDS_IN_SET; ++i) {
    __u64 index = (__u32)latest_counted_throttle(workload_id, cpu, from, to);
    barrier_var(index);  // or the compiler may drop the bound, which older verifiers need
    if (index >= RECORDS_IN_SET) break;
    struct counted_throttle* counted = &set->records[index];
    add_interval_of_demand(workload_id, counted->end + there->clock_offset,
                           to + there->clock_offset);
    end = larger(end, counted->end);
    to = counted->end - counted->length;
    *counted = (struct counted_throttle){};
  }
  add_interval_of_demand(workload_id, from + there->clock_offset, to + there->clock_offset);

  struct counted_throttle* oldest = set->records;
#pragma unroll
  for (int i = 1; i < RECORDS_IN_SET; ++i) {
    if (set->records[i].end < oldest->end) oldest = &set->records[i];
  }
  set->evicted_until = larger(set->evicted_until, oldest->end);
  const __u64 length = end - smaller(from, to);
  *oldest = (struct counted_throttle){workload_id, smaller(length, (__u32)-1), end};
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

// `step` is the CPU's current step.
GLOBAL flush_amount(__u32 workload_id, __u64 item, __u64 amount, __u64 step) {
  struct sched_account* account = account_of(workload_id);
  if (!account) return 0;
  if (item >= ITEM_STEAL && item < ITEM_LATENCY_SUM) {
    __sync_fetch_and_add(&account->times[(item - ITEM_STEAL) % SCHED_TIMES], amount);
    return 0;
  }
  if (item >= ITEM_LATENCY_SUM && item < ITEM_RUN) {
    add_latency(workload_id, item, amount);
    return 0;
  }
  const _Bool is_run = item >= ITEM_RUN && !is_workload_id(item);
  if (is_run) step -= (step - item) & (ITEM_RUN - 1);
  add_load(account, step, amount);
  if (is_run) {
    add_run(account, step, amount);
  } else if (item < WAIT_CAUSES) {
    __sync_fetch_and_add(&account->waits[item], amount);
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

static __always_inline void flush_slot(struct cpu_state* state, const struct pending* slot) {
  state->work += WORK_FOR_ACCOUNT;
  flush_amount(slot->workload_id, slot->item, slot->amount, state->step);
}

// Begins or resumes a flush of this CPU's buffer, and pauses when cpu_state.work reaches
// `most_work`. cpu_state.flush_due is 0 until the flush is done.
GLOBAL flush_pending(__u64 now, __u32 most_work) {
  struct cpu_state* state = this_cpu();
  if (!state) return 0;
  state->flush_due = 0;
  if (state->flush_cursor == 0) {
    state->recent_run += state->pending_run;
    state->pending_run = 0;
  }
  for (__u32 i = 0; i < 1 << PENDING_BITS; ++i) {
    struct pending* slot = &state->pending[i];
    if (!slot->workload_id || i < state->flush_cursor) continue;
    if (state->work >= most_work) {
      state->flush_cursor = i;
      return 0;
    }
    flush_slot(state, slot);
    slot->workload_id = 0;
  }
  state->flush_cursor = 0;
  const __u64 own_time = now + (__u64)bpf_get_smp_processor_id() * FLUSH_STAGGER_NS;
  state->flush_due = now + FLUSH_INTERVAL_NS - own_time % FLUSH_INTERVAL_NS;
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
  if (place->workload_id) flush_slot(state, place);
  *place = (struct pending){workload_id, item, amount};
  return 0;
}

// As charge(), with the common case inlined. This is for the path of every context switch, where a
// function call costs more than the addition.
static __always_inline void charge_inline(struct cpu_state* state, __u32 workload_id, __u32 item,
                                          __u64 amount) {
  if (!add_to_pending(state, workload_id, item, amount)) charge(workload_id, item, amount);
}
