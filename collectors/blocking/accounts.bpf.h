// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The workloads' shared accounts and culprit tables, and the per-CPU buffers (tallies) that batch
// the updates to both.
#pragma once

#include "collectors/blocking/blocking_maps.h"
#include "collectors/bpf/workloads.bpf.h"

// One hook can interrupt another on the same CPU, so each CPU has a separate hook_state for each
// hook.
enum hook { HOOK_SWITCH, HOOK_REQUEST, HOOK_EVICTION, HOOKS };

enum {
  TALLY_BITS = 3,
  OWNER_BITS = 3,
  // When an amount is added to a tally, the tally is flushed to the shared account if its last
  // flush is at least FLUSH_PAUSE_NS old, or if its sum has reached FULL_TALLY. So the CPUs of a
  // busy workload seldom write the account's cache lines, and a quiet workload's amounts reach the
  // account at once.
  FLUSH_PAUSE_NS = 10 * 1000 * 1000,
  FULL_TALLY = 1 << 20,  // ns or bytes
};

// A per-CPU sum of one workload's sleeps, requests or evictions, not yet flushed to the account.
struct tally {
  // What is summed. By hook: the kind of sleep, item_of_requests(), or the evictor's workload ID.
  __u64 item;
  __u32 workload_id;  // may also be IN_OTHER_CGROUP
  __u32 count;
  __u64 amount;
  __u64 flushed_at;         // ns, on CLOCK_MONOTONIC for requests and otherwise on rq->clock
  __u32 sectors, shortest;  // only for requests: their total size, and lowest latency in ns
};

struct hook_state {
  __u64 scratch;
  struct tally tallies[1 << TALLY_BITS];
  struct cached_workload owners[1 << OWNER_BITS];  // see owners.bpf.h
};

// Sizes of 1 are placeholders, which user space sets before loading.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __type(key, __u32);
  __type(value, struct hook_state);
  __uint(max_entries, HOOKS);
} hooks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct blocking_account);
  __uint(max_entries, 1);
} accounts SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct victim[RECORDS_IN_SET]);
  __uint(max_entries, 1 << VICTIM_SET_BITS);
} victims SEC(".maps");

static __always_inline struct hook_state* state_of_hook(__u32 hook) {
  return bpf_map_lookup_elem(&hooks, &hook);
}

// Returns null if `workload_id` is not a workload's ID, or if the account's index has been reused
// for another workload.
static __always_inline struct blocking_account* account_of(__u32 workload_id) {
  const __u32 index = index_of(workload_id);
  struct blocking_account* account = bpf_map_lookup_elem(&accounts, &index);
  return account && is_workload_id(workload_id) && account->workload_id == workload_id ? account
                                                                                       : 0;
}

// Returns the tally that this workload and item hash to. After a hash collision, the tally still
// holds the sums of another workload or item.
static __always_inline struct tally* slot_for_tally(struct hook_state* state, __u32 workload_id,
                                                    __u64 item) {
  __u64 index = hash_of(item << WORKLOAD_ID_BITS ^ workload_id, TALLY_BITS);
  barrier_var(index);  // or the compiler drops the bound, which older verifiers need
  return &state->tallies[index % (1 << TALLY_BITS)];
}

// Whether the tally holds unflushed sums of another workload or item. The caller must then flush
// the tally before add_to_tally(), which would discard those sums.
static __always_inline int holds_other_sums(const struct tally* tally, __u32 workload_id,
                                            __u64 item) {
  return tally->count && (tally->workload_id != workload_id || tally->item != item);
}

static __always_inline void add_to_tally(struct tally* tally, __u32 workload_id, __u64 item,
                                         __u64 amount) {
  if (tally->workload_id != workload_id || tally->item != item)
    *tally = (struct tally){item, workload_id};
  ++tally->count;
  tally->amount += amount;
}

// Whether the tally is due to be flushed. The caller then flushes it and calls empty_tally().
static __always_inline int is_due(const struct tally* tally, __u64 now) {
  return tally->amount >= FULL_TALLY || now >= tally->flushed_at + FLUSH_PAUSE_NS;
}

static __always_inline void empty_tally(struct tally* tally, __u64 now) {
  *tally = (struct tally){tally->item, tally->workload_id, .flushed_at = now};
}

// Converts a pointer to a scalar for the verifier, by storing it in a map value and loading it
// back. Unlike address_of(), this needs no helper call.
static __always_inline __u64 as_number(struct hook_state* state, const void* pointer) {
  state->scratch = (__u64)pointer;
  barrier();
  return state->scratch;
}

// Adds `amount` (ns or bytes: see enum harm) to the victim's total for `harm`. If the culprit is a
// workload, also adds `amount` to the culprit's entry in the victim's culprit table.
GLOBAL blame(__u32 victim_id, __u64 harm, __u32 culprit_id, __u64 amount) {
  struct blocking_account* account = account_of(victim_id);
  if (!account || harm >= HARMS) return 0;
  __sync_fetch_and_add(&account->harms[harm], amount);
  amount >>= harm == HARM_EVICTION ? EVICTION_UNIT_BITS : IO_WAIT_UNIT_BITS;
  if (!amount || !is_workload_id(culprit_id)) return 0;
  const __u64 key = victim_key(victim_id, harm);
  struct victim* victim =
      FIND_OR_OLDEST(victims, VICTIM_SET_BITS, struct victim, key, culprits.second);
  if (!victim) return 0;
  if (victim->key != key) {
    __builtin_memset(victim, 0, sizeof *victim);
    barrier();  // user space must not find the earlier victim's culprits under the new key
    victim->key = key;
  }
  add_blame(&victim->culprits, culprit_id, amount, bpf_ktime_get_ns() / (1000 * 1000 * 1000));
  return 0;
}
