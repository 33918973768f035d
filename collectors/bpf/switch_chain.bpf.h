// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// For BPF programs on sched_switch: the link to the next program of the chain. See SwitchHook.
#pragma once

#include "collectors/bpf/common.bpf.h"

const volatile __u8 is_in_chain = 0;  // set before loading

struct {
  __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
  __uint(max_entries, 1);
} next_on_switch SEC(".maps");

// Tail-calls the next program of the chain, if any. Every path through a sched_switch program must
// end with this call, or the later programs would miss the switch.
static __always_inline int run_next_on_switch(void* context) {
  if (is_in_chain) bpf_tail_call(context, &next_on_switch, 0);
  return 0;
}
