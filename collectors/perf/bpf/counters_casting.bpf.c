// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// A second build of counters.bpf.c, which charges each CPU's perf event counts to cgroups. This
// build is for kernels with the kfunc bpf_rdonly_cast(), which came with Linux 6.2, and reads
// software events with a plain load instead of a helper call.
//
// A single object with a weak ksym would not do: libbpf looks for a missing kfunc in the modules'
// BTF, which needs CAP_SYS_ADMIN.
#define COUNTERS_MAY_CAST
#include "collectors/perf/bpf/counters.bpf.c"
