// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs: kernel addresses as numbers, and per-CPU data.
#pragma once

#include <linux/bpf.h>
// This needs the types of <linux/bpf.h>.
#include <bpf/bpf_helpers.h>

struct bpf_array {
  void* pptrs[1];
} __attribute__((preserve_access_index));

// The verifier allows no arithmetic between pointers, so this copies one into a number.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, &pointer);
  return address;
}

// What to add to a per-CPU pointer for one CPU's copy. The kernel's table of these offsets may have
// no symbol, but all per-CPU data of a CPU has the same one. `copy` is that CPU's copy of the first
// value in `map`, a per-CPU array.
static __always_inline __u64 percpu_offset_of(const void* map, const void* copy) {
  const struct bpf_array* array = (void*)address_of(map);
  __u64 original = 0;
  bpf_probe_read_kernel(&original, sizeof original, array->pptrs);
  return address_of(copy) - original;
}
