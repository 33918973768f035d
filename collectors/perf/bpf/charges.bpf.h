// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For counters.bpf.c: stores each cgroup's counts (a "charge") until user space drains them.
//
// Each CPU adds to its own small cache, which holds the charges of the cgroups that ran there
// recently. A charge goes to the shared hash map only when it is evicted from the cache. So the
// map's size depends on the number of cgroups, and not on the number of CPUs.
//
// When a cgroup enters a cache, the cgroup and its ancestors each get an entry in the map. Each
// entry holds the parent's ID, so user space can add the counts to every ancestor even if the
// cgroup has been removed by then.
//
// The caches and maps are double-buffered. CPUs charge to one buffer while user space drains the
// other, so a charge is never read while half written, or deleted while in use. A drain deletes
// every entry that it reads.
#pragma once

#include <linux/errno.h>

#include "collectors/perf/bpf/cgroups.bpf.h"
#include "collectors/perf/bpf/counters_maps.h"

// Set before loading. So are the maps' sizes below, where 1 is a placeholder.
const volatile __u32 charge_words = 1;
const volatile __u32 cached_cgroups = 2;  // a power of two

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // at cpu * 2 + buffer
  __uint(key_size, sizeof(__u32));
  __uint(value_size, 1);
  __uint(max_entries, 1);
} caches SEC(".maps");

// A hash map that is not preallocated takes its entries from a small kernel cache, which can be
// empty for a moment. A new entry then goes into a spare map, which is preallocated.
struct charges_map {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(key_size, sizeof(struct counters_key));
  __uint(value_size, 1);
  __uint(max_entries, 1);
} charges0 SEC(".maps"), charges1 SEC(".maps"), spare_charges0 SEC(".maps"),
    spare_charges1 SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // a new entry's initial value; too large for the stack
  __uint(key_size, sizeof(__u32));
  __uint(value_size, 1);
  __uint(max_entries, 1);
} zeros SEC(".maps");

static __always_inline __u64* cache_of(__u32 cpu, __u32 buffer) {
  const __u32 index = cpu * 2 + buffer;
  return bpf_map_lookup_elem(&caches, &index);
}

static __always_inline __u64* charge_at(__u64* cache, __u64 place) {
  return cache + COUNTERS_CHARGES + place * charge_words;
}

// Returns the cached charge at index `number`, modulo cached_cgroups.
static __always_inline __u64* cached_charge(__u64* cache, __u64 number) {
  barrier_var(number);  // or the compiler may drop the bound, which older verifiers need
  return charge_at(cache, COUNTERS_FIRST_CACHED + (number & (cached_cgroups - 1)));
}

static __always_inline __u64* find_entry(__u32 buffer, const struct counters_key* key) {
  __u64* entry = buffer ? bpf_map_lookup_elem(&charges1, key) : bpf_map_lookup_elem(&charges0, key);
  if (entry) return entry;
  return buffer ? bpf_map_lookup_elem(&spare_charges1, key)
                : bpf_map_lookup_elem(&spare_charges0, key);
}

static __always_inline int insert(void* charges, void* spare, const struct counters_key* key,
                                  const void* empty) {
  const int status = bpf_map_update_elem(charges, key, empty, BPF_NOEXIST);
  const _Bool is_out_of_memory = status != 0 && status != -EEXIST && status != -E2BIG;
  return is_out_of_memory ? bpf_map_update_elem(spare, key, empty, BPF_NOEXIST) : status;
}

// Returns whether the cgroup has an entry now.
GLOBAL add_entry(__u32 buffer, __u32 cpu_class, __u64 id, __u64 parent_id) {
  const struct counters_key key = {id, cpu_class};
  if (find_entry(buffer, &key)) return 1;
  const __u32 first = 0;
  const void* empty = bpf_map_lookup_elem(&zeros, &first);
  __u64* cache = cache_of(bpf_get_smp_processor_id(), buffer);
  if (!empty || !cache) return 0;
  const int status = buffer ? insert(&charges1, &spare_charges1, &key, empty)
                            : insert(&charges0, &spare_charges0, &key, empty);
  if (status == 0) ++cache[COUNTERS_INSERTIONS];
  __u64* entry = find_entry(buffer, &key);
  if (entry) entry[COUNTERS_ID] = parent_id;
  return entry != 0;
}

// Adds a map entry for the cgroup at `address` and for each of its ancestors below the root. Works
// from the top down, so that a full map never leaves an entry without its parent's entry. Returns 0
// if the map is full.
GLOBAL add_lineage(__u32 buffer, __u32 cpu_class, __u64 address, __u64 id) {
  const struct counters_key key = {id, cpu_class};
  if (find_entry(buffer, &key)) return 1;
  const struct cgroup* cgroup = (void*)address;
  const __u64 own_level = BPF_CORE_READ(cgroup, level);
  __u64 parent_id = ROOT_CGROUP_ID;
  for (__u64 level = 1; level <= COUNTERS_MAX_LEVEL && level < own_level; ++level) {
    const __u64 ancestor = ancestor_id(cgroup, level);
    if (!add_entry(buffer, cpu_class, ancestor, parent_id)) return 0;
    parent_id = ancestor;
  }
  return add_entry(buffer, cpu_class, id, parent_id);
}

// Moves a cached charge to the map.
static __always_inline void evict(__u32 buffer, __u32 cpu_class, __u64* charge) {
  const struct counters_key key = {charge[COUNTERS_ID], cpu_class};
  __u64* entry = key.cgroup_id ? find_entry(buffer, &key) : 0;
  for (__u32 i = COUNTERS_ELAPSED; entry && i < charge_words; ++i) {
    if (charge[i]) __sync_fetch_and_add(&entry[i], charge[i]);
    charge[i] = 0;
  }
}

// The cache is two-way set-associative: a cgroup is cached at the index that this returns, or at
// that index with the lowest bit flipped.
static __always_inline __u64 cache_index_of(__u64 id) {
  return id * 0x9E3779B97F4A7C15ULL >> 56;
}

// Puts the cgroup at `address` into this CPU's cache. Returns the index for cached_charge(), or -1
// if the map is full.
GLOBAL start_caching(__u32 buffer, __u32 cpu_class, __u64 address, __u64 id) {
  __u64* cache = cache_of(bpf_get_smp_processor_id(), buffer);
  if (!cache) return -1;
  if (!add_lineage(buffer, cpu_class, address, id)) {
    ++cache[COUNTERS_OVERFLOWS];
    return -1;
  }
  __u64 number = cache_index_of(id);
  // If both ways are in use, evict one at random. The cgroups that run most often soon end up
  // holding the two ways.
  if (cached_charge(cache, number)[COUNTERS_ID] &&
      (!cached_charge(cache, number ^ 1)[COUNTERS_ID] || bpf_get_prandom_u32() & 1))
    number ^= 1;
  __u64* charge = cached_charge(cache, number);
  evict(buffer, cpu_class, charge);
  charge[COUNTERS_ID] = id;
  return number;
}

// Returns the running cgroup's charge in this CPU's cache, and caches the cgroup first if needed.
// Returns the COUNTERS_OVERFLOW_SLOT charge if the map is full.
static __always_inline __u64* running_charge(const struct counters_cpu* state, __u64* cache) {
  const __u64 id = state->cgroup_id;
  if (id == ROOT_CGROUP_ID) {
    charge_at(cache, COUNTERS_OF_ROOT)[COUNTERS_ID] = id;
    return charge_at(cache, COUNTERS_OF_ROOT);
  }
  __u64* charge = cached_charge(cache, cache_index_of(id));
  if (charge[COUNTERS_ID] == id) return charge;
  charge = cached_charge(cache, cache_index_of(id) ^ 1);
  if (charge[COUNTERS_ID] == id) return charge;
  const int number = start_caching(state->plan.buffer, state->plan.cpu_class, state->cgroup, id);
  return number < 0 ? charge_at(cache, COUNTERS_OVERFLOW_SLOT) : cached_charge(cache, number);
}
