// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Reads one set of a cgroup's figures from the kernel's structures, when user space runs it. It is
// attached to nothing and takes no lock. Each reader returns 0 to leave a cgroup to its files.
#include "collectors/bpf/has_run.h"
#include "collectors/bpf/percpu.bpf.h"
#include "collectors/stats/figures/task_states.bpf.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

enum memcg_memory_event { MEMCG_HIGH, MEMCG_MAX };
enum psi_states { PSI_IO_SOME, PSI_IO_FULL, PSI_MEM_SOME, PSI_MEM_FULL };

// Set before loading.
const volatile __u64 page_bytes = 0;

// Set before each run, as is answer.id.
__u32 wanted_set, wanted_hierarchy;
struct cgroup_figures answer;

static __always_inline void get_shown_times(const struct cgroup* cgroup, __u64* values) {
  values[CPU_USER_SHOWN] = BPF_CORE_READ(cgroup, prev_cputime.utime);
  values[CPU_SYSTEM_SHOWN] = BPF_CORE_READ(cgroup, prev_cputime.stime);
}

static __always_inline int read_throttling(const struct cgroup* cgroup, __u64* values) {
  const struct task_group* group = STATE_OF(cgroup, cpu_cgrp_id);
  if (!group || !bpf_core_field_exists(group->cfs_bandwidth.quota)) return 0;
  get_throttling(values + CPU_PERIODS, group);
  return 1;
}

// The kernel adds up the CPUs' times when an ancestor's cpu.stat is read.
static __always_inline int read_cpu_v2(const struct cgroup* cgroup, __u64* values) {
  get_cpu_time(values, &cgroup->bstat);
  get_shown_times(cgroup, values);
  read_throttling(cgroup, values);
  return 1;
}

static long add_cpuacct_on(__u32 cpu, const struct cpuacct** accounts) {
  add_cpuacct(answer.values + CPU_USAGE, *accounts, offset_of_cpu(cpu));
  return 0;
}

// A program of its own, as it needs Linux 5.19.
SEC("raw_tp")
int read_cpu_time_v1(void* context) {
  const struct cgroup* cgroup = find_cgroup(IN_CPUACCT, answer.id);
  const struct cpuacct* accounts = cgroup ? STATE_OF(cgroup, cpuacct_cgrp_id) : 0;
  if (!accounts || !bpf_core_field_exists(accounts->cpuusage)) return PROGRAM_HAS_RUN;
  answer.values[CPU_USAGE] = answer.values[CPU_USER] = answer.values[CPU_SYSTEM] = 0;
  bpf_loop(cpu_count, add_cpuacct_on, &accounts, 0);
  get_shown_times(cgroup, answer.values);
  return PROGRAM_HAS_RUN | 1;
}

static __always_inline int has_files(const void* state) {
  const struct cgroup_subsys_state* css = state;
  return css && BPF_CORE_READ(css, flags) & CSS_HAS_FILES;
}

#define MEMORY_EVENT(memory, event) \
  word_at((memory)->memory_events, bpf_core_enum_value(enum memcg_memory_event, event))

static __always_inline int read_memory(const struct cgroup* cgroup, __u64* values) {
  const struct mem_cgroup* memory = STATE_OF(cgroup, memory_cgrp_id);
  if (!bpf_core_field_exists(memory->memory) || !has_files(memory)) return 0;
  values[MEMORY_USAGE] = BPF_CORE_READ(memory, memory.usage.counter) * page_bytes;
  values[MEMORY_PEAK] = BPF_CORE_READ(memory, memory.watermark) * page_bytes;
  if (wanted_hierarchy == IN_V2) {
    values[MEMORY_SWAP] = BPF_CORE_READ(memory, swap.usage.counter) * page_bytes;
    values[MEMORY_EVENTS_HIGH] = MEMORY_EVENT(memory, MEMCG_HIGH);
    values[MEMORY_EVENTS_MAX] = MEMORY_EVENT(memory, MEMCG_MAX);
  } else if (bpf_core_field_exists(memory->kmem)) {
    values[MEMORY_KERNEL] = BPF_CORE_READ(memory, kmem.usage.counter) * page_bytes;
    values[MEMORY_FAILURES] =
        BPF_CORE_READ(memory, memory.failcnt) + BPF_CORE_READ(memory, memsw.failcnt);
  }
  return 1;
}

static __always_inline int read_cpu_limits(const struct cgroup* cgroup, __u64* values) {
  const struct task_group* group = STATE_OF(cgroup, cpu_cgrp_id);
  if (!bpf_core_field_exists(group->cfs_bandwidth.quota) || !has_files(group)) return 0;
  if (bpf_core_field_exists(group->idle) && BPF_CORE_READ(group, idle)) return 0;
  const __u64 quota = BPF_CORE_READ(group, cfs_bandwidth.quota);
  if (quota != ~0ULL) values[CPU_QUOTA_US] = quota / 1000;
  values[CPU_PERIOD_US] = (__u64)BPF_CORE_READ(group, cfs_bandwidth.period) / 1000;
  const __u64 shares = BPF_CORE_READ(group, shares) >> 10;  // they have a fraction
  values[CPU_WEIGHT] = wanted_hierarchy == IN_V2 ? (shares * 100 + 512) / 1024 : shares;
  return 1;
}

static __always_inline __u64 as_limit(__u64 pages) {
  return pages * page_bytes > LARGEST_MEMORY_LIMIT ? 0 : pages * page_bytes;
}

static __always_inline int read_memory_limits(const struct cgroup* cgroup, __u64* values) {
  const struct mem_cgroup* memory = STATE_OF(cgroup, memory_cgrp_id);
  if (!bpf_core_field_exists(memory->memory) || !has_files(memory)) return 0;
  values[LIMIT_MEMORY] = as_limit(BPF_CORE_READ(memory, memory.max));
  if (wanted_hierarchy == IN_V2) {
    values[LIMIT_SWAP] = as_limit(BPF_CORE_READ(memory, swap.max));
    values[LIMIT_LOW] = as_limit(BPF_CORE_READ(memory, memory.low));
    values[LIMIT_MIN] = as_limit(BPF_CORE_READ(memory, memory.min));
  } else if (bpf_core_field_exists(memory->soft_limit)) {
    values[LIMIT_SWAP] = as_limit(BPF_CORE_READ(memory, memsw.max));
    values[LIMIT_LOW] = as_limit(BPF_CORE_READ(memory, soft_limit));
  }
  return 1;
}

#define STALL(totals, state) word_at(totals, bpf_core_enum_value(enum psi_states, state))

// The kernel brings the totals of every resource up to date when one pressure file is read.
static __always_inline int read_stalls(const struct cgroup* cgroup, __u64* values) {
  const struct cgroup___before_6_0* older = (void*)cgroup;
  const struct psi_group* group = 0;
  const struct psi_group___two_dimensions* unflattened = 0;
  if (!bpf_core_field_exists(group->total) && !bpf_core_field_exists(unflattened->total)) return 0;
  group = bpf_core_field_exists(cgroup->psi) ? BPF_CORE_READ(cgroup, psi) : &older->psi;
  if (!group) return 0;
  unflattened = (void*)group;
  // The first row is that of the files.
  const void* totals =
      bpf_core_field_exists(group->total) ? (void*)group->total : (void*)unflattened->total;
  values[STALL_MEMORY_SOME] = STALL(totals, PSI_MEM_SOME);
  values[STALL_MEMORY_FULL] = STALL(totals, PSI_MEM_FULL);
  values[STALL_IO_SOME] = STALL(totals, PSI_IO_SOME);
  values[STALL_IO_FULL] = STALL(totals, PSI_IO_FULL);
  return 1;
}

static __always_inline int read_refused_forks(const struct cgroup* cgroup, __u64* values) {
  const struct pids_cgroup* pids = STATE_OF(cgroup, pids_cgrp_id);
  if (!has_files(pids)) return 0;
  values[0] = refused_forks_of(cgroup, pids);
  return 1;
}

static __always_inline int read_set(const struct cgroup* cgroup, __u64* values) {
  switch (wanted_set) {
    case FIGURES_CPU_V2:
      return read_cpu_v2(cgroup, values);
    case FIGURES_THROTTLING_V1:
      return read_throttling(cgroup, values);
    case FIGURES_CPU_LIMITS:
      return read_cpu_limits(cgroup, values);
    case FIGURES_MEMORY_LIMITS:
      return read_memory_limits(cgroup, values);
    case FIGURES_MEMORY:
      return read_memory(cgroup, values);
    case FIGURES_STALLS:
      return read_stalls(cgroup, values);
    case FIGURES_REFUSED_FORKS:
      return read_refused_forks(cgroup, values);
    case FIGURES_TASKS:
      return read_tasks(cgroup, values);
    default:
      return 0;
  }
}

SEC("raw_tp")
int read_figures(void* context) {
  const struct cgroup* cgroup = find_cgroup(wanted_hierarchy, answer.id);
  return PROGRAM_HAS_RUN | (cgroup && read_set(cgroup, answer.values));
}
