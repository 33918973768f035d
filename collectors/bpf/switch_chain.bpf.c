// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The head of the chain of programs on sched_switch, and the only one that is attached. See
// SwitchHook.
#include "collectors/bpf/switch_chain.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/sched_switch")
int BPF_PROG(cgmeter_switch) {
  return run_next_on_switch(ctx);
}

GLOBAL any_function(void) {
  return bpf_get_smp_processor_id();
}

// Never attached. The other programs call functions, and this one fails to load where such a
// program may make no tail call: on arm64 before Linux 6.0, and without the JIT.
SEC("tp_btf/sched_switch")
int BPF_PROG(trial) {
  return any_function() ? run_next_on_switch(ctx) : 0;
}
