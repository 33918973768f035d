// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: kernel addresses as numbers, and per-CPU data.
#pragma once

#include <linux/bpf.h>
// This needs the types of <linux/bpf.h>.
#include <bpf/bpf_helpers.h>

// The verifier checks a global function once, and not at each call. Before Linux 5.12 it can take
// only numbers, so addresses are passed as numbers. Before 6.8 it is checked even if nothing calls
// it, so it must itself test for the kernel's optional fields.
#define GLOBAL __attribute__((noinline)) int

struct bpf_array {
  void* pptrs[1];
} __attribute__((preserve_access_index));

// The verifier allows no arithmetic between pointers, so this copies one into a number.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &pointer);
  return address;
}

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);  // only its address is of use
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} anchor SEC(".maps");

// What to add to a per-CPU pointer for one CPU's copy. The kernel's table of these offsets may have
// no symbol, but all per-CPU data of a CPU has the same one. `copy` is that CPU's copy of the value
// in `anchor`. Returns 0 if `copy` is null.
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
