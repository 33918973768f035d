// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The only program that is attached to sched_switch, where the kernel allows tail calls. It does no
// work of its own, and tail-calls the first of the daemon's other sched_switch programs. Each of
// those tail-calls the next, which is cheaper than attaching them all. SwitchHook maintains the
// chain.
#include "collectors/bpf/switch_chain.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/sched_switch")
int BPF_PROG(cgmeter_switch) {
  return run_next_on_switch(ctx);
}

GLOBAL any_function(void) {
  return bpf_get_smp_processor_id();
}

// A feature probe, which is loaded but never attached. Like the programs in the chain, it combines
// BPF-to-BPF calls with a tail call. The kernel rejects that on arm64 before Linux 6.0, and without
// the JIT. This object then fails to load, and each program is attached separately.
SEC("tp_btf/sched_switch")
int BPF_PROG(trial) {
  return any_function() ? run_next_on_switch(ctx) : 0;
}
