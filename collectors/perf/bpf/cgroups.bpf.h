// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: a task's cgroup, and that cgroup's ancestors.
#pragma once

#include <linux/errno.h>

#include "collectors/bpf/kernel_types.bpf.h"
#include "collectors/perf/bpf/ancestry.h"

// Set before loading. On v2 the task's dfl_cgrp is used instead of its perf_event css, because that
// css remains the root's until a controller has been enabled in the task's cgroup.
const volatile int perf_event_is_on_v2 = 0;

// The task's cgroup in the hierarchy that has the perf_event controller.
static __always_inline struct cgroup* perf_cgroup_of(struct task_struct* task) {
  if (perf_event_is_on_v2) return task->cgroups->dfl_cgrp;
  const __u32 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  struct cgroup_subsys_state** states = task->cgroups->subsys;
  return states[controller]->cgroup;
}

// As perf_cgroup_of(), for a task pointer that was stored earlier. If the task has exited, the
// result is arbitrary.
static __always_inline struct cgroup* perf_cgroup_of_stored(struct task_struct* task) {
  return cgroup_in(BPF_CORE_READ(task, cgroups), perf_event_is_on_v2 ? IN_V2 : IN_PERF_EVENT);
}

// Whether bpf_map_update_elem() on a hash map failed to allocate, although the map is not full.
static __always_inline int is_out_of_memory(int status) {
  return status != 0 && status != -EEXIST && status != -E2BIG;
}

// Stores the IDs of the cgroup's ancestors under the cgroup's ID, since the cgroup may be removed
// before user space has seen it. The entry goes into the hash map `ancestries`, or into `spare` if
// `ancestries` can't allocate. Returns 0 or a negative errno: -EEXIST if the entry already exists.
static __always_inline int record_ancestry(struct cgroup* cgroup, const __u64* id, void* ancestries,
                                           void* spare) {
  if (bpf_map_lookup_elem(ancestries, id)) return -EEXIST;
  struct cgroup_ancestry ancestry = {};
  const int level = BPF_CORE_READ(cgroup, level);
  for (int i = 0; i < CGROUP_MAX_LEVELS && i < level; ++i) {
    if (bpf_core_field_exists(cgroup->ancestors)) {
      struct cgroup** ancestors = cgroup->ancestors;
      struct cgroup* ancestor = 0;
      bpf_probe_read_kernel(&ancestor, sizeof ancestor, ancestors + i);
      ancestry.ids[i] = BPF_CORE_READ(ancestor, kn, id);
    } else {
      __u64* ids = ((struct cgroup___before_6_1*)cgroup)->ancestor_ids;
      bpf_probe_read_kernel(&ancestry.ids[i], sizeof(__u64), ids + i);
    }
  }
  const int status = bpf_map_update_elem(ancestries, id, &ancestry, BPF_NOEXIST);
  return is_out_of_memory(status) ? bpf_map_update_elem(spare, id, &ancestry, BPF_NOEXIST) : status;
}
