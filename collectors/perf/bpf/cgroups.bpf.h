// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For counters.bpf.c: a task's cgroup, and that cgroup's ancestors.
#pragma once

#include "collectors/bpf/common.bpf.h"

// Set before loading. On v2 the task's dfl_cgrp is used instead of its perf_event css, because that
// css remains the root's until a controller has been enabled in the task's cgroup.
const volatile int perf_event_is_on_v2 = 0;

// The cgroup of a tracepoint's task argument, in the hierarchy that has the perf_event controller.
static __always_inline struct cgroup* perf_cgroup_of(struct task_struct* task) {
  if (perf_event_is_on_v2) return task->cgroups->dfl_cgrp;
  const __u32 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  struct cgroup_subsys_state** states = task->cgroups->subsys;
  return states[controller]->cgroup;
}

// As perf_cgroup_of(), for a task that is known by its address. If the task has exited, the result
// is arbitrary.
static __always_inline struct cgroup* perf_cgroup_at(__u64 address) {
  const struct task_struct* task = (void*)address;
  return cgroup_in(BPF_CORE_READ(task, cgroups), perf_event_is_on_v2 ? IN_V2 : IN_PERF_EVENT);
}

// The ID of the cgroup's ancestor at `level`, where the root's level is 0.
static __always_inline __u64 ancestor_id(const struct cgroup* cgroup, __u64 level) {
  if (!bpf_core_field_exists(cgroup->ancestors))
    return word_at(((struct cgroup___before_6_1*)cgroup)->ancestor_ids, level);
  const struct cgroup* ancestor = (void*)word_at(cgroup->ancestors, level);
  return BPF_CORE_READ(ancestor, kn, id);
}
