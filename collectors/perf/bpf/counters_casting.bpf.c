// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// counters.bpf.c for kernels with bpf_rdonly_cast(), which came with Linux 6.2. A weak symbol in
// one object would not do: libbpf looks for a missing kfunc in the modules' BTF, which needs
// CAP_SYS_ADMIN.
#define COUNTERS_MAY_CAST
#include "collectors/perf/bpf/counters.bpf.c"
