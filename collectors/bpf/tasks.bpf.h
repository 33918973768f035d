// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: a thread's state and identity.
#pragma once

#include "collectors/bpf/common.bpf.h"

// Bits of task_struct.__state. Each has the same value on every supported kernel that has it.
enum {
  TASK_INTERRUPTIBLE = 0x1,
  TASK_UNINTERRUPTIBLE = 0x2,
  TASK_WAKEKILL = 0x100,
  TASK_NOLOAD = 0x400,
  TASK_FROZEN = 0x8000,  // since 6.1: f5d39b020809 ("freezer,sched: Rewrite core freezer logic")
};

// Reads a field of a kernel struct. `is_trusted` must be a compile-time constant. Pass true if the
// verifier knows the pointer's BTF type, as for a tp_btf program's arguments: the read is then a
// plain load instead of a helper call.
#define FIELD(is_trusted, pointer, field) \
  ((is_trusted) ? (pointer)->field : BPF_CORE_READ(pointer, field))
#define BIT_FIELD(is_trusted, pointer, field)            \
  ((is_trusted) ? BPF_CORE_READ_BITFIELD(pointer, field) \
                : BPF_CORE_READ_BITFIELD_PROBED(pointer, field))

static __always_inline __u32 state_of_task(const struct task_struct* task, _Bool is_trusted) {
  const struct task_struct___before_5_14* older = (void*)task;
  return bpf_core_field_exists(task->__state) ? FIELD(is_trusted, task, __state)
                                              : FIELD(is_trusted, older, state);
}

// A thread's key in a map. The PID would not do, because a thread that calls exec() takes over the
// PID of its thread group leader.
static __always_inline __u64 thread_key(__u64 address, __u64 start_time) {
  return address ^ start_time;
}
