// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: finds the workload ID of a task or a cgroup. All programs that include this
// header share one map, which WorkloadMap fills.
#pragma once

#include "collectors/bpf/common.bpf.h"
#include "collectors/bpf/workload_key.h"

// Set before loading: a bit for each hierarchy_id in which a task's workload is looked up.
const volatile __u32 workload_hierarchies = 0;
// User space increments this whenever it changes the map. A program may thus cache a task's
// workload for as long as the version stays the same.
__u32 workloads_version;

struct {
  __uint(type, BPF_MAP_TYPE_HASH);  // only user space writes it
  __type(key, struct workload_key);
  __type(value, __u32);    // the workload's ID
  __uint(max_entries, 1);  // user space sets the size
} workloads SEC(".maps");

enum { MAX_DEPTH = 33 };
// What the lookups return, in place of an ID, for a task or a cgroup that is in no workload.
enum { IN_ROOT_CGROUP, IN_OTHER_CGROUP };

static __always_inline int is_workload_id(__u32 number) {
  return number >> WORKLOAD_INDEX_BITS != 0;
}

static __always_inline __u32 index_of(__u32 workload_id) {
  return workload_id & ((1 << WORKLOAD_INDEX_BITS) - 1);
}

// The cached result of a workload lookup. It is valid until user space changes the `workloads` map,
// and with it workloads_version.
struct cached_workload {
  __u64 address;  // of what was looked up, such as a css_set
  __u32 version;
  __u32 id;
};

static __always_inline int is_cached(const struct cached_workload* cached, __u64 address) {
  return cached->address == address && cached->version == workloads_version;
}

// Returns the ID that `cached` holds for the address `key`. On a cache miss, first evaluates the
// expression `look_up` and stores the result in `cached`.
#define CACHED_WORKLOAD(cached, key, look_up)                      \
  ({                                                               \
    if (!is_cached(cached, key)) {                                 \
      const __u32 version = workloads_version;                     \
      *(cached) = (struct cached_workload){key, version, look_up}; \
    }                                                              \
    (cached)->id;                                                  \
  })

// Returns the workload ID of the struct cgroup at `address`, or of its nearest ancestor that has an
// ID. `hierarchy` is the cgroup's hierarchy_id.
GLOBAL workload_of_cgroup(__u64 address, __u64 hierarchy) {
  int result = IN_ROOT_CGROUP;
  for (int level = 0; level < MAX_DEPTH; ++level) {
    const struct cgroup* cgroup = (void*)address;
    address = (__u64)BPF_CORE_READ(cgroup, self.parent);  // `self` is a cgroup's first member
    if (!address) break;
    const struct workload_key key = {BPF_CORE_READ(cgroup, kn, id), hierarchy};
    const __u32* workload_id = bpf_map_lookup_elem(&workloads, &key);
    if (workload_id) return *workload_id;
    result = IN_OTHER_CGROUP;
  }
  return result;
}

// `set` is the address in task_struct.cgroups.
GLOBAL workload_of_css_set(__u64 set) {
  __u32 result = IN_ROOT_CGROUP;
#pragma unroll
  for (int i = 1; i <= HIERARCHY_IDS; ++i) {
    const enum hierarchy_id hierarchy = i % HIERARCHY_IDS;  // v2 comes last
    if (!(workload_hierarchies >> hierarchy & 1)) continue;
    const __u32 found = workload_of_cgroup((__u64)cgroup_in((void*)set, hierarchy), hierarchy);
    if (is_workload_id(found)) return found;
    if (found == IN_OTHER_CGROUP) result = found;
  }
  return result;
}
