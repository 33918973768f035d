// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The macros and small functions that all BPF programs may use.
#pragma once

#include "collectors/bpf/hierarchy_id.h"
#include "collectors/bpf/kernel_types.bpf.h"

// Marks a BPF global function, which the verifier checks once, and not at each call. Before Linux
// 5.12 a global function can take only scalars, so addresses are passed as integers. Before 6.8 the
// function is verified even if nothing calls it, so the function itself must test whether the
// kernel has the optional fields that it reads.
#define GLOBAL __attribute__((noinline)) int

#define OFFSET_OF(type, field) \
  __builtin_preserve_field_info(((type*)0)->field, BPF_FIELD_BYTE_OFFSET)

static __always_inline __u64 larger(__u64 a, __u64 b) {
  return a > b ? a : b;
}

static __always_inline __u64 smaller(__u64 a, __u64 b) {
  return a < b ? a : b;
}

static __always_inline __u64 word_at(const void* array, __u64 index) {
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof word, (const __u64*)array + index);
  return word;
}

// The verifier allows no arithmetic between pointers, so this copies a pointer into an integer.
static __always_inline __u64 address_of(const void* pointer) {
  return word_at(&pointer, 0);
}

// The css of a cgroup or a css_set for one controller, or null. Each controller's struct begins
// with its css, so the result may be cast to that struct.
#define CSS_OF(holder, controller)                                                                \
  (bpf_core_enum_value_exists(enum cgroup_subsys_id, controller)                                  \
       ? (void*)word_at((holder)->subsys, bpf_core_enum_value(enum cgroup_subsys_id, controller)) \
       : 0)

// The cgroup of a css_set's tasks in one hierarchy.
static __always_inline struct cgroup* cgroup_in(const struct css_set* set, __u32 hierarchy) {
  if (hierarchy == IN_V2) return BPF_CORE_READ(set, dfl_cgrp);
  struct cgroup_subsys_state* css = hierarchy == IN_CPUACCT  ? CSS_OF(set, cpuacct_cgrp_id)
                                    : hierarchy == IN_CPU    ? CSS_OF(set, cpu_cgrp_id)
                                    : hierarchy == IN_MEMORY ? CSS_OF(set, memory_cgrp_id)
                                    : hierarchy == IN_PIDS   ? CSS_OF(set, pids_cgrp_id)
                                    : hierarchy == IN_BLKIO  ? CSS_OF(set, io_cgrp_id)
                                                             : CSS_OF(set, perf_event_cgrp_id);
  return BPF_CORE_READ(css, cgroup);
}

// These two take and return the address of a list_head.
static __always_inline __u64 next_in_list(__u64 node) {
  const struct list_head* head = (void*)node;
  return (__u64)BPF_CORE_READ(head, next);
}

static __always_inline __u64 previous_in_list(__u64 node) {
  const struct list_head* head = (void*)node;
  return (__u64)BPF_CORE_READ(head, prev);
}
