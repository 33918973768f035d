// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs that add up the kernel's per-CPU counters: each CPU's per-CPU offset.
#pragma once

#include "collectors/bpf/common.bpf.h"

const volatile __u32 cpu_count = 1;  // the possible CPUs; set before loading

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // by CPU; 0 until the offset is known
  __uint(max_entries, 1);            // user space sets it to cpu_count
  __type(key, __u32);
  __type(value, __u64);
} offsets SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);  // only the address of its value is used
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} anchor SEC(".maps");

// Returns a CPU's per-CPU offset, which is added to a per-CPU pointer to get that CPU's copy of the
// data. __per_cpu_offset may have no symbol, but all per-CPU data of a CPU has the same offset, so
// the per-CPU map `anchor` reveals the offset. `copy` is the CPU's copy of the value in `anchor`.
// Returns 0 if `copy` is null.
static __always_inline __u64 percpu_offset_of(const void* copy) {
  if (!copy) return 0;
  const struct bpf_array* array = (void*)address_of(&anchor);
  __u64 original = 0;
  bpf_probe_read_kernel(&original, sizeof original, array->pptrs);
  return address_of(copy) - original;
}

// Before Linux 5.19 a CPU's offset can be found only on that CPU, with note_own_offset(). This
// function returns 0 for the CPU until note_own_offset() has run there.
static __always_inline __u64 offset_of_cpu(__u32 cpu) {
  __u64* offset = bpf_map_lookup_elem(&offsets, &cpu);
  if (!offset) return 0;
  if (!*offset && bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_map_lookup_percpu_elem)) {
    const __u32 key = 0;
    *offset = percpu_offset_of(bpf_map_lookup_percpu_elem(&anchor, &key, cpu));
  }
  return *offset;
}

static __always_inline void note_own_offset(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  __u64* offset = bpf_map_lookup_elem(&offsets, &cpu);
  const __u32 key = 0;
  if (offset) *offset = percpu_offset_of(bpf_map_lookup_elem(&anchor, &key));
}
