// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs that add up the kernel's per-CPU counters: each CPU's per-CPU offset.
#pragma once

#include "collectors/bpf/addresses.bpf.h"
#include "collectors/bpf/kernel_types.bpf.h"

const volatile __u32 cpu_count = 1;  // the possible CPUs; set before loading

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // by CPU; 0 until the offset is known
  __uint(max_entries, 1);            // user space sets it to cpu_count
  __type(key, __u32);
  __type(value, __u64);
} offsets SEC(".maps");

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
  if (offset) *offset = own_percpu_offset();
}
