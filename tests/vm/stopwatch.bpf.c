// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Times what runs between two tracepoint programs. A tracepoint calls its programs in the order in
// which they were attached, so start() and stop() can enclose the daemon's programs on a
// tracepoint.
#include "collectors/bpf/common.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

enum { MAX_CPUS = 1024, KEPT_TIMES = 1 << 16 };

__u64 started_at[MAX_CPUS];
__u32 count;
__u32 times[KEPT_TIMES];  // in ns; a ring

SEC("raw_tp")
int start(void* context) {
  started_at[bpf_get_smp_processor_id() % MAX_CPUS] = bpf_ktime_get_ns();
  return 0;
}

SEC("raw_tp")
int stop(void* context) {
  const __u64 now = bpf_ktime_get_ns();
  const __u64 began = started_at[bpf_get_smp_processor_id() % MAX_CPUS];
  if (began) times[count++ % KEPT_TIMES] = now - began;
  return 0;
}
