// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: finds the workload ID of a task or a cgroup. All programs that include this
// header share one map, which WorkloadMap fills.
#pragma once

#include "collectors/bpf/kernel_types.bpf.h"
#include "collectors/bpf/workload_key.h"

// Set before loading: a bit for each workload_source that is a hierarchy of its own.
const volatile __u32 workload_sources = 0;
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

// Returns the workload ID of the struct cgroup at `address`, or of its nearest ancestor that has an
// ID. `source` is the cgroup's hierarchy, as a workload_source.
GLOBAL workload_of_cgroup(__u64 address, __u64 source) {
  int result = IN_ROOT_CGROUP;
  for (int level = 0; level < MAX_DEPTH; ++level) {
    const struct cgroup* cgroup = (void*)address;
    address = (__u64)BPF_CORE_READ(cgroup, self.parent);  // `self` is a cgroup's first member
    if (!address) break;
    const struct workload_key key = {BPF_CORE_READ(cgroup, kn, id), source};
    const __u32* workload_id = bpf_map_lookup_elem(&workloads, &key);
    if (workload_id) return *workload_id;
    result = IN_OTHER_CGROUP;
  }
  return result;
}

static __always_inline struct cgroup* cgroup_in(struct css_set* set, enum workload_source source) {
  if (source == SOURCE_UNIFIED) return BPF_CORE_READ(set, dfl_cgrp);
  struct cgroup_subsys_state* css = source == SOURCE_CPUACCT  ? CSS_OF(set, cpuacct_cgrp_id)
                                    : source == SOURCE_CPU    ? CSS_OF(set, cpu_cgrp_id)
                                    : source == SOURCE_MEMORY ? CSS_OF(set, memory_cgrp_id)
                                                              : CSS_OF(set, perf_event_cgrp_id);
  return BPF_CORE_READ(css, cgroup);
}

// `set` is the address in task_struct.cgroups.
static __always_inline __u32 workload_of_css_set(__u64 set) {
  __u32 result = IN_ROOT_CGROUP;
#pragma unroll
  for (int source = 0; source < SOURCES; ++source) {
    if (!(workload_sources >> source & 1)) continue;
    const __u32 found = workload_of_cgroup((__u64)cgroup_in((void*)set, source), source);
    if (is_workload_id(found)) return found;
    if (found == IN_OTHER_CGROUP) result = found;
  }
  return result;
}
