// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The workloads' accounts and culprit tables, and what each CPU keeps in front of them.
#pragma once

#include "collectors/blocking/blocking_maps.h"
#include "collectors/bpf/workloads.bpf.h"

// A hook may interrupt another on the same CPU, so each has a hook_state of its own there.
enum hook { HOOK_SWITCH, HOOK_REQUEST, HOOK_EVICTION, HOOKS };

enum {
  TALLY_BITS = 3,
  OWNER_BITS = 3,
  // A tally goes to the shared account at once if the tally's last flush is this old, and
  // otherwise when the amount reaches FULL_TALLY. So a busy workload's CPUs seldom write the
  // account's cache lines, and a quiet workload's figures are never late.
  FLUSH_PAUSE_NS = 10 * 1000 * 1000,
  FULL_TALLY = 1 << 20,  // ns or bytes
};

// The sum of some sleeps, requests or evictions.
struct tally {
  __u64 item;         // which sleeps, which disk or which evictor: each hook has its own meaning
  __u32 workload_id;  // may also be IN_OTHER_CGROUP
  __u32 count;
  __u64 amount;
  __u64 flushed_at;
  __u32 sectors, shortest;  // only for requests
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

// Null for a number that is no workload's ID, or if the account's index has been reused.
static __always_inline struct blocking_account* account_of(__u32 workload_id) {
  const __u32 index = index_of(workload_id);
  struct blocking_account* account = bpf_map_lookup_elem(&accounts, &index);
  return account && is_workload_id(workload_id) && account->workload_id == workload_id ? account
                                                                                       : 0;
}

// The tally in which this workload and item belong. It may hold another pair's sums.
static __always_inline struct tally* place_of_tally(struct hook_state* state, __u32 workload_id,
                                                    __u64 item) {
  __u64 index = hash_of(item << WORKLOAD_ID_BITS ^ workload_id, TALLY_BITS);
  barrier_var(index);  // or the compiler drops the bound, which older verifiers need
  return &state->tallies[index % (1 << TALLY_BITS)];
}

// If so, the caller flushes the tally before add_to_tally().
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

// If so, the caller flushes the tally, and then calls empty_tally().
static __always_inline int is_due(const struct tally* tally, __u64 now) {
  return tally->amount >= FULL_TALLY || now >= tally->flushed_at + FLUSH_PAUSE_NS;
}

static __always_inline void empty_tally(struct tally* tally, __u64 now) {
  *tally = (struct tally){tally->item, tally->workload_id, .flushed_at = now};
}

// As address_of(), without a helper call.
static __always_inline __u64 as_number(struct hook_state* state, const void* pointer) {
  state->scratch = (__u64)pointer;
  barrier();
  return state->scratch;
}

// Charges a harm to the victim's total, and to the culprit's entry if the culprit is a workload.
GLOBAL blame(__u32 victim_id, __u64 harm, __u32 culprit_id, __u64 amount) {
  struct blocking_account* account = account_of(victim_id);
  if (!account || harm >= HARMS) return 0;
  __sync_fetch_and_add(&account->harms[harm], amount);
  amount >>= harm == HARM_EVICTION ? EVICTION_UNIT_BITS : IO_WAIT_UNIT_BITS;
  if (!amount || !is_workload_id(culprit_id)) return 0;
  const __u64 key = victim_key(victim_id, harm);
  struct victim* victim =
      PLACE_IN_SET(victims, VICTIM_SET_BITS, struct victim, key, culprits.second);
  if (!victim) return 0;
  if (victim->key != key) {
    __builtin_memset(victim, 0, sizeof *victim);
    barrier();  // user space must not find the earlier victim's culprits under the new key
    victim->key = key;
  }
  add_blame(&victim->culprits, culprit_id, amount, bpf_ktime_get_ns() / (1000 * 1000 * 1000));
  return 0;
}
