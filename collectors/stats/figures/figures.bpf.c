// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Reads one set of a cgroup's figures from the kernel's structures, which costs less than opening,
// formatting and parsing the cgroup's files.
//
// The program is attached to nothing and takes no lock. For each cgroup and set, user space writes
// the request into the global variables, runs read_figures() by BPF_PROG_TEST_RUN, and finds the
// result in `answer`. A read_*() function returns 0 where it can't be sure to match the files, and
// user space then reads the files. CrossCheck also compares both sources at run time, since these
// structures are no stable interface.
#include "collectors/bpf/has_run.h"
#include "collectors/bpf/percpu.bpf.h"
#include "collectors/stats/figures/task_states.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

// Set before loading.
const volatile __u64 page_bytes = 0;

// Set before each run, as is answer.id.
__u32 wanted_set, wanted_hierarchy;
struct cgroup_figures answer;

static __always_inline void set_cpu_time(const struct cgroup* cgroup,
                                         const struct raw_cpu_time* raw, struct cpu_figures* out) {
  out->time.usage = raw->run;
  out->time.user = raw->user;
  out->time.system = raw->system;
  out->time.prev_utime = BPF_CORE_READ(cgroup, prev_cputime.utime);
  out->time.prev_stime = BPF_CORE_READ(cgroup, prev_cputime.stime);
}

static __always_inline int read_throttling(const struct cgroup* cgroup, struct cpu_figures* out) {
  const struct task_group* group = CSS_OF(cgroup, cpu_cgrp_id);
  if (!group || !bpf_core_field_exists(group->cfs_bandwidth.quota)) return 0;
  get_throttling(&out->throttling, group);
  return 1;
}

// cgroup->bstat is current only after an rstat flush. User space causes the flush by reading an
// ancestor's cpu.stat first.
static __always_inline int read_cpu_v2(const struct cgroup* cgroup, struct cpu_figures* out) {
  const struct raw_cpu_time raw = cpu_time_in(&cgroup->bstat);
  set_cpu_time(cgroup, &raw, out);
  read_throttling(cgroup, out);
  return 1;
}

struct raw_cpu_time cpuacct_sum;

static long add_cpuacct_on(__u32 cpu, const struct cpuacct** accounts) {
  add_cpuacct(&cpuacct_sum, *accounts, offset_of_cpu(cpu));
  return 0;
}

// A separate program, because it needs Linux 5.19, and read_figures() must load on older kernels.
SEC("raw_tp")
int BPF_PROG(read_cpu_time_v1) {
  const struct cgroup* cgroup = find_cgroup(IN_CPUACCT, answer.id);
  const struct cpuacct* accounts = cgroup ? CSS_OF(cgroup, cpuacct_cgrp_id) : 0;
  if (!accounts || !bpf_core_field_exists(accounts->cpuusage)) return PROGRAM_HAS_RUN;
  cpuacct_sum = (struct raw_cpu_time){};
  bpf_loop(cpu_count, add_cpuacct_on, &accounts, 0);
  set_cpu_time(cgroup, &cpuacct_sum, (void*)answer.values);
  return PROGRAM_HAS_RUN | 1;
}

static __always_inline int has_files(const void* state) {
  const struct cgroup_subsys_state* css = state;
  return css && BPF_CORE_READ(css, flags) & CSS_VISIBLE;
}

#define MEMORY_EVENT(memory, event) \
  word_at((memory)->memory_events, bpf_core_enum_value(enum memcg_memory_event, event))

static __always_inline int read_memory(const struct cgroup* cgroup, struct memory_figures* out) {
  const struct mem_cgroup* memory = CSS_OF(cgroup, memory_cgrp_id);
  if (!bpf_core_field_exists(memory->memory) || !has_files(memory)) return 0;
  out->usage = BPF_CORE_READ(memory, memory.usage.counter) * page_bytes;
  out->peak = BPF_CORE_READ(memory, memory.watermark) * page_bytes;
  if (wanted_hierarchy == IN_V2) {
    out->swap = BPF_CORE_READ(memory, swap.usage.counter) * page_bytes;
    out->events_high = MEMORY_EVENT(memory, MEMCG_HIGH);
    out->events_max = MEMORY_EVENT(memory, MEMCG_MAX);
  } else if (bpf_core_field_exists(memory->kmem)) {
    out->kernel = BPF_CORE_READ(memory, kmem.usage.counter) * page_bytes;
    out->failures = BPF_CORE_READ(memory, memory.failcnt) + BPF_CORE_READ(memory, memsw.failcnt);
  }
  return 1;
}

#define STALL(totals, state) word_at(totals, bpf_core_enum_value(enum psi_states, state))

// User space reads cpu.pressure first, which makes the kernel update the totals of every resource.
static __always_inline int read_stalls(const struct cgroup* cgroup, struct stall_figures* out) {
  const struct cgroup___before_6_0* older = (void*)cgroup;
  const struct psi_group* group = 0;
  const struct psi_group___unflattened* unflattened = 0;
  if (!bpf_core_field_exists(group->total) && !bpf_core_field_exists(unflattened->total)) return 0;
  group = bpf_core_field_exists(cgroup->psi) ? BPF_CORE_READ(cgroup, psi) : &older->psi;
  if (!group) return 0;
  unflattened = (void*)group;
  // The pressure files show the first row, total[PSI_AVGS].
  const void* totals =
      bpf_core_field_exists(group->total) ? (void*)group->total : (void*)unflattened->total;
  out->memory_some = STALL(totals, PSI_MEM_SOME);
  out->memory_full = STALL(totals, PSI_MEM_FULL);
  out->io_some = STALL(totals, PSI_IO_SOME);
  out->io_full = STALL(totals, PSI_IO_FULL);
  return 1;
}

static __always_inline int read_refused_forks(const struct cgroup* cgroup,
                                              struct pids_figures* out) {
  const struct pids_cgroup* pids = CSS_OF(cgroup, pids_cgrp_id);
  if (!has_files(pids)) return 0;
  out->refused_forks = refused_forks_of(cgroup, pids);
  return 1;
}

static __always_inline int read_set(const struct cgroup* cgroup, void* out) {
  switch (wanted_set) {
    case FIGURES_CPU_V2:
      return read_cpu_v2(cgroup, out);
    case FIGURES_THROTTLING_V1:
      return read_throttling(cgroup, out);
    case FIGURES_MEMORY:
      return read_memory(cgroup, out);
    case FIGURES_STALLS:
      return read_stalls(cgroup, out);
    case FIGURES_REFUSED_FORKS:
      return read_refused_forks(cgroup, out);
    case FIGURES_TASKS:
      return read_tasks(cgroup, out);
    default:
      return 0;
  }
}

SEC("raw_tp")
int BPF_PROG(read_figures) {
  const struct cgroup* cgroup = find_cgroup(wanted_hierarchy, answer.id);
  return PROGRAM_HAS_RUN | (cgroup && read_set(cgroup, answer.values));
}
