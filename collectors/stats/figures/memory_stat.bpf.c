// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Reads the memory.stat values of all memory cgroups, through the kfuncs of Linux 7.0. Kfuncs are
// needed because the kernel stores these values in arrays whose order BTF doesn't describe.
//
// User space runs read_batch() by BPF_PROG_TEST_RUN until a batch comes back short. The first run
// flushes the kernel's per-CPU statistics. Each run walks the css tree from the root, under RCU and
// without cgroup_mutex, skips the cgroups of the earlier batches, and fills `batch`.
#include "collectors/bpf/common.bpf.h"
#include "collectors/bpf/has_run.h"
#include "collectors/stats/figures/figure_sets.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

struct bpf_iter_css {
  __u64 opaque[3];
} __attribute__((aligned(8)));

extern void bpf_rcu_read_lock(void) __ksym;
extern void bpf_rcu_read_unlock(void) __ksym;
extern int bpf_iter_css_new(struct bpf_iter_css*, struct cgroup_subsys_state*, unsigned) __ksym;
extern struct cgroup_subsys_state* bpf_iter_css_next(struct bpf_iter_css*) __ksym;
extern void bpf_iter_css_destroy(struct bpf_iter_css*) __ksym;
extern struct mem_cgroup* bpf_get_root_mem_cgroup(void) __ksym;
extern struct mem_cgroup* bpf_get_mem_cgroup(struct cgroup_subsys_state*) __ksym;
extern void bpf_put_mem_cgroup(struct mem_cgroup*) __ksym;
extern void bpf_mem_cgroup_flush_stats(struct mem_cgroup*) __ksym;
extern unsigned long bpf_mem_cgroup_page_state(struct mem_cgroup*, int) __ksym;
extern unsigned long bpf_mem_cgroup_vm_events(struct mem_cgroup*, enum vm_event_item) __ksym;

enum { BATCH = 1024, MAX_EVENTS = 32 };

const volatile int is_on_v2 = 0;  // set before loading

// A run skips the first `visited` cgroups, fills `batch`, and raises `visited`.
__u64 visited, passed, filled;
struct cgroup_figures batch[BATCH];

#define STATE(item) \
  bpf_mem_cgroup_page_state(memory, bpf_core_enum_value(enum node_stat_item, item))
#define MEMCG_STATE(item) \
  bpf_mem_cgroup_page_state(memory, bpf_core_enum_value(enum memcg_stat_item, item))
#define EVENT(item) bpf_mem_cgroup_vm_events(memory, bpf_core_enum_value(enum vm_event_item, item))
// Depending on the kernel, the reclaim counts are node_stat_items or vm_event_items.
#define RECLAIM(item) \
  (bpf_core_enum_value_exists(enum node_stat_item, item) ? STATE(item) : EVENT(item##___as_event))
#define ALL_RECLAIM(kind)                                                         \
  (RECLAIM(kind##_KSWAPD) + RECLAIM(kind##_DIRECT) + RECLAIM(kind##_KHUGEPAGED) + \
   RECLAIM(kind##_PROACTIVE))

// Finds a vm event's count for the cgroup alone, without its descendants, which no kfunc returns.
// The local count has the same index in `events_local` as the hierarchical total has in `events`,
// so this searches `events` for `total`. `*own` is FIGURE_ABSENT if two events have that total but
// different local counts.
GLOBAL find_own_event(__u64 stats_address, __u64 total, __u64* own) {
  const struct memcg_vmstats* stats = (void*)stats_address;
  if (!own || !bpf_core_field_exists(stats->events_local)) return 0;
  if (total == 0) *own = 0;
  const __u32 count = bpf_core_field_size(stats->events) / sizeof(__u64);
  __u64 totals[MAX_EVENTS];
  if (total == 0 || count > MAX_EVENTS) return 0;
  bpf_probe_read_kernel(totals, count * sizeof(__u64), stats->events);
  for (__u32 i = 0; i < count; ++i) {
    if (totals[i] != total) continue;
    const __u64 found = word_at(stats->events_local, i);
    const _Bool differs = *own != FIGURE_ABSENT && *own != found;
    *own = differs ? FIGURE_ABSENT : found;
    if (differs) break;
  }
  return 0;
}

static __always_inline void read_stat(struct mem_cgroup* memory, struct memory_stat_figures* out) {
  out->cache = STATE(NR_FILE_PAGES);
  out->rss = STATE(NR_ANON_MAPPED);
  out->inactive_file = STATE(NR_INACTIVE_FILE);
  out->active_file = STATE(NR_ACTIVE_FILE);
  out->mapped = STATE(NR_FILE_MAPPED);
  out->dirty = STATE(NR_FILE_DIRTY);
  out->writeback = STATE(NR_WRITEBACK);
  out->scanned = ALL_RECLAIM(PGSCAN);
  out->stolen = ALL_RECLAIM(PGSTEAL);
  out->refault_file = STATE(WORKINGSET_REFAULT_FILE);
  out->refault_anon = STATE(WORKINGSET_REFAULT_ANON);
  out->faults = EVENT(PGFAULT);
  out->major_faults = EVENT(PGMAJFAULT);
  if (is_on_v2) {
    out->reclaimable_slab = STATE(NR_SLAB_RECLAIMABLE_B);
    out->kernel = MEMCG_STATE(MEMCG_KMEM);
    out->own_faults = out->faults;
    out->own_major_faults = out->major_faults;
    return;
  }
  out->unevictable = STATE(NR_UNEVICTABLE);
  out->active_anon = STATE(NR_ACTIVE_ANON);
  out->inactive_anon = STATE(NR_INACTIVE_ANON);
  out->swap = MEMCG_STATE(MEMCG_SWAP);
  const __u64 stats = (__u64)BPF_CORE_READ(memory, vmstats);
  find_own_event(stats, out->faults, &out->own_faults);
  find_own_event(stats, out->major_faults, &out->own_major_faults);
}

static __always_inline void add_to_batch(struct cgroup_subsys_state* state, __u64 index) {
  struct mem_cgroup* memory = state->flags & CSS_VISIBLE ? bpf_get_mem_cgroup(state) : 0;
  if (!memory) return;
  struct cgroup_figures* figures = &batch[index];
  __builtin_memset(figures, 0xFF, sizeof *figures);
  figures->id = BPF_CORE_READ(state, cgroup, kn, id);
  struct memory_stat_figures* out = (void*)figures->values;
  read_stat(memory, out);
  bpf_put_mem_cgroup(memory);
  if (out->own_faults != FIGURE_ABSENT && out->own_major_faults != FIGURE_ABSENT)
    filled = index + 1;
}

SEC("syscall")
int BPF_PROG(read_batch) {
  struct mem_cgroup* root = bpf_get_root_mem_cgroup();
  filled = passed = 0;
  if (!root) return PROGRAM_HAS_RUN;
  if (visited == 0) bpf_mem_cgroup_flush_stats(root);
  bpf_rcu_read_lock();
  struct bpf_iter_css states;
  bpf_iter_css_new(&states, &root->css, BPF_CGROUP_ITER_DESCENDANTS_PRE);
  for (struct cgroup_subsys_state* state; (state = bpf_iter_css_next(&states));) {
    if (++passed <= visited) continue;
    const __u64 index = filled;
    if (index >= BATCH) break;
    ++visited;
    add_to_batch(state, index);
  }
  bpf_iter_css_destroy(&states);
  bpf_rcu_read_unlock();
  bpf_put_mem_cgroup(root);
  return PROGRAM_HAS_RUN;
}
