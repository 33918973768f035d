// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: kernel addresses as numbers, and per-CPU data.
#pragma once

#include "collectors/bpf/kernel_types.bpf.h"

// The verifier allows no arithmetic between pointers, so this copies a pointer into an integer.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &pointer);
  return address;
}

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

static __always_inline __u64 own_percpu_offset(void) {
  const __u32 key = 0;
  return percpu_offset_of(bpf_map_lookup_elem(&anchor, &key));
}
