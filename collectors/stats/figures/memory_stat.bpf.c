// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Reads memory.stat of a batch of cgroups through the kfuncs of Linux 7.0. The kernel keeps those
// figures in an order that BTF doesn't tell. The walk is under RCU, and takes no cgroup_mutex.
#include "collectors/bpf/has_run.h"
#include "collectors/stats/figures/controllers.bpf.h"
#include "collectors/stats/figures/figure_sets.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

#define RECLAIM_ITEMS(suffix)                                                   \
  PGSCAN_KSWAPD##suffix, PGSCAN_DIRECT##suffix, PGSCAN_KHUGEPAGED##suffix,      \
      PGSCAN_PROACTIVE##suffix, PGSTEAL_KSWAPD##suffix, PGSTEAL_DIRECT##suffix, \
      PGSTEAL_KHUGEPAGED##suffix, PGSTEAL_PROACTIVE##suffix
enum node_stat_item {
  NR_INACTIVE_ANON,
  NR_ACTIVE_ANON,
  NR_INACTIVE_FILE,
  NR_ACTIVE_FILE,
  NR_UNEVICTABLE,
  NR_SLAB_RECLAIMABLE_B,
  WORKINGSET_REFAULT_ANON,
  WORKINGSET_REFAULT_FILE,
  NR_ANON_MAPPED,
  NR_FILE_MAPPED,
  NR_FILE_PAGES,
  NR_FILE_DIRTY,
  NR_WRITEBACK,
  RECLAIM_ITEMS()
};
enum memcg_stat_item { MEMCG_SWAP, MEMCG_KMEM };
enum vm_event_item { PGFAULT, PGMAJFAULT, RECLAIM_ITEMS(___as_event) };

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

enum { BATCH = 1024, MOST_EVENTS = 32 };

const volatile int is_on_v2 = 0;  // set before loading

// A run passes over `visited` cgroups, fills `batch`, and raises `visited`.
__u64 visited, passed, filled;
struct cgroup_figures batch[BATCH];

#define STATE(item) \
  bpf_mem_cgroup_page_state(memory, bpf_core_enum_value(enum node_stat_item, item))
#define OWN_STATE(item) \
  bpf_mem_cgroup_page_state(memory, bpf_core_enum_value(enum memcg_stat_item, item))
#define EVENT(item) bpf_mem_cgroup_vm_events(memory, bpf_core_enum_value(enum vm_event_item, item))
// These were events before they became states.
#define RECLAIM(item) \
  (bpf_core_enum_value_exists(enum node_stat_item, item) ? STATE(item) : EVENT(item##___as_event))
#define ALL_RECLAIM(kind)                                                         \
  (RECLAIM(kind##_KSWAPD) + RECLAIM(kind##_DIRECT) + RECLAIM(kind##_KHUGEPAGED) + \
   RECLAIM(kind##_PROACTIVE))

// No kfunc gives an event without the descendants. It has the same place in `events_local` as its
// total has in `events`. Absent if two events have that total and differ.
__attribute__((noinline)) int find_own_event(__u64 stats_address, __u64 total, __u64* own) {
  const struct memcg_vmstats* stats = (void*)stats_address;
  if (!own || !bpf_core_field_exists(stats->events_local)) return 0;
  if (total == 0) *own = 0;
  const __u32 count = bpf_core_field_size(stats->events) / sizeof(__u64);
  __u64 totals[MOST_EVENTS];
  if (total == 0 || count > MOST_EVENTS) return 0;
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

static __always_inline void read_stat(struct mem_cgroup* memory, __u64* values) {
  values[STAT_CACHE] = STATE(NR_FILE_PAGES);
  values[STAT_RSS] = STATE(NR_ANON_MAPPED);
  values[STAT_INACTIVE_FILE] = STATE(NR_INACTIVE_FILE);
  values[STAT_ACTIVE_FILE] = STATE(NR_ACTIVE_FILE);
  values[STAT_MAPPED] = STATE(NR_FILE_MAPPED);
  values[STAT_DIRTY] = STATE(NR_FILE_DIRTY);
  values[STAT_WRITEBACK] = STATE(NR_WRITEBACK);
  values[STAT_SCANNED] = ALL_RECLAIM(PGSCAN);
  values[STAT_STOLEN] = ALL_RECLAIM(PGSTEAL);
  values[STAT_REFAULT_FILE] = STATE(WORKINGSET_REFAULT_FILE);
  values[STAT_REFAULT_ANON] = STATE(WORKINGSET_REFAULT_ANON);
  values[STAT_FAULTS] = EVENT(PGFAULT);
  values[STAT_MAJOR_FAULTS] = EVENT(PGMAJFAULT);
  if (is_on_v2) {
    values[STAT_RECLAIMABLE_SLAB] = STATE(NR_SLAB_RECLAIMABLE_B);
    values[STAT_KERNEL] = OWN_STATE(MEMCG_KMEM);
    values[STAT_OWN_FAULTS] = values[STAT_FAULTS];
    values[STAT_OWN_MAJOR_FAULTS] = values[STAT_MAJOR_FAULTS];
    return;
  }
  values[STAT_UNEVICTABLE] = STATE(NR_UNEVICTABLE);
  values[STAT_ACTIVE_ANON] = STATE(NR_ACTIVE_ANON);
  values[STAT_INACTIVE_ANON] = STATE(NR_INACTIVE_ANON);
  values[STAT_SWAP] = OWN_STATE(MEMCG_SWAP);
  const __u64 stats = (__u64)BPF_CORE_READ(memory, vmstats);
  find_own_event(stats, values[STAT_FAULTS], &values[STAT_OWN_FAULTS]);
  find_own_event(stats, values[STAT_MAJOR_FAULTS], &values[STAT_OWN_MAJOR_FAULTS]);
}

static __always_inline void add_to_batch(struct cgroup_subsys_state* state, __u64 index) {
  struct mem_cgroup* memory = state->flags & CSS_HAS_FILES ? bpf_get_mem_cgroup(state) : 0;
  if (!memory) return;
  struct cgroup_figures* figures = &batch[index];
  __builtin_memset(figures, 0xFF, sizeof *figures);
  figures->id = BPF_CORE_READ(state, cgroup, kn, id);
  read_stat(memory, figures->values);
  bpf_put_mem_cgroup(memory);
  if (figures->values[STAT_OWN_FAULTS] != FIGURE_ABSENT &&
      figures->values[STAT_OWN_MAJOR_FAULTS] != FIGURE_ABSENT)
    filled = index + 1;
}

SEC("syscall")
int read_batch(void* context) {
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
