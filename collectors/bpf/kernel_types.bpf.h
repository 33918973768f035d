// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// The kernel's types, for all BPF programs. Each struct has only the fields that some program uses,
// in any order: libbpf finds their offsets by name in the running kernel's BTF (CO-RE), and an
// array needs only the elements that are indexed by a constant.
//
// A struct named NAME___SUFFIX is another layout of struct NAME. A program chooses between layouts
// with bpf_core_field_exists(), never by version, since distributions backport. The comments name
// the upstream commit that made each change.
#pragma once

#include <linux/bpf.h>
// These need the types of <linux/bpf.h>.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

// Programs are relocated against a copy of the types that they use, in which the IDs are not the
// kernel's: see types_for_relocation(). User space must look an ID up, and pass it as a constant.
#undef bpf_core_type_id_kernel

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

// Basic types

typedef struct {
  __s64 counter;
} atomic64_t;
struct list_head {
  struct list_head *next, *prev;
};
struct hlist_node {
  struct hlist_node* next;
};
struct hlist_head {
  struct hlist_node* first;
};
struct xarray {
  void* xa_head;
};
struct xa_node {
  unsigned char shift;
  void* slots[1];
};
struct idr {
  struct xarray idr_rt;
  unsigned idr_base;
};
struct percpu_counter {
  __s64 count;
  __s32* counters;
};
struct hrtimer {
  void* function;
  __u8 is_soft;
};
struct bpf_array {
  void* pptrs[1];  // in a union with `ptrs`, which for a perf event array are bpf_event_entry*
};
struct perf_event {
  struct {
    struct {
      atomic64_t a;
    } a;
  } count;  // a local64_t
};
struct bpf_event_entry {
  struct perf_event* event;
};

// Cgroups

struct kernfs_root {
  struct idr ino_idr;
};
struct kernfs_node {
  __u64 id;
  void* priv;
};
struct cgroup_root {
  struct kernfs_root* kf_root;
  int hierarchy_id;
  unsigned flags;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
  struct list_head sibling, children;
  __u64 serial_nr;
  unsigned flags;
};
struct css_set {
  struct cgroup* dfl_cgrp;
  struct cgroup_subsys_state* subsys[1];
  struct list_head tasks, mg_tasks;
};
struct cgrp_cset_link {
  struct cgroup* cgrp;
  struct css_set* cset;
  struct list_head cset_link;
};
struct task_cputime {
  __u64 stime, utime, sum_exec_runtime;
};
struct prev_cputime {
  __u64 utime, stime;
};
struct cgroup_base_stat {
  struct task_cputime cputime;
};
struct cgroup_rstat_base_cpu {
  struct cgroup_base_stat bstat, last_bstat;
};
struct cgroup_rstat_cpu {
  struct cgroup_base_stat bstat, last_bstat;
};
struct psi_group {
  __u64 total[1];
};
// This layout comes from no kernel change. libbpf matches an array only with an array of as many
// dimensions. Depending on the tool that generated the BTF, `total` has either two dimensions, or a
// single dimension whose length is their product.
struct psi_group___unflattened {
  __u64 total[1][1];
};
struct cgroup {
  struct cgroup_subsys_state self;
  int level;
  struct kernfs_node* kn;
  struct cgroup_root* root;
  struct cgroup_subsys_state* subsys[1];
  struct list_head cset_links;
  struct cgroup_rstat_base_cpu* rstat_base_cpu;
  struct cgroup_base_stat bstat;
  struct prev_cputime prev_cputime;
  struct psi_group* psi;
  struct cgroup* ancestors[1];
};
// f6e9a26e2d48 ("cgroup: move rstat base stat objects into their own struct")
struct cgroup___before_6_16 {
  struct cgroup_rstat_cpu* rstat_cpu;
};
// 7f203bc89eb6 ("cgroup: Replace cgroup->ancestor_ids[] with ->ancestors[]")
struct cgroup___before_6_1 {
  __u64 ancestor_ids[1];
};
// 5f69a6577bc3 ("psi: dont alloc memory for psi by default")
struct cgroup___before_6_0 {
  struct psi_group psi;
};

// The scheduler

struct cfs_bandwidth {
  __u64 quota, throttled_time;
  int nr_periods, nr_throttled;
  struct hrtimer period_timer, slack_timer;
  struct list_head throttled_cfs_rq;
  // Since 5.16: bcb1704a1ed2 ("sched/fair: Add cfs bandwidth burst statistics")
  int nr_burst;
  __u64 burst_time;
};
struct task_group {
  struct cgroup_subsys_state css;
  struct cfs_bandwidth cfs_bandwidth;
};
struct rq {
  __u64 clock, nr_switches;
  int cpu;
  unsigned nr_running;
  struct list_head cfs_tasks;
  __u64 prev_steal_time_rq;  // with CONFIG_PARAVIRT_TIME_ACCOUNTING
  __u64 prev_irq_time;       // with CONFIG_IRQ_TIME_ACCOUNTING
  unsigned core_enabled;     // since 5.14: 9edeaea1bc45 ("sched: Core-wide rq->lock")
};
struct cfs_rq {
  struct rq* rq;
  struct task_group* tg;
  int runtime_enabled, throttled, throttle_count;
  __u64 throttled_clock;
  struct list_head throttled_list;
  // Since 6.6: 677ea015f231 ("sched: add throttled time stat for throttled children")
  __u64 throttled_clock_self, throttled_clock_self_time;
  // Since 6.18: 2cd571245b43 ("sched/fair: Add related data structure for task based throttle")
  struct list_head throttled_limbo_list;
};
struct sched_entity {
  struct sched_entity* parent;
  struct cfs_rq* cfs_rq;
  struct list_head group_node;
  __u64 sum_exec_runtime;
  // Since 6.12: abc158c82ae5 ("sched: Prepare generic code for delayed dequeue")
  unsigned char sched_delayed;
};
struct sched_info {
  unsigned long pcount;
  __u64 run_delay, last_arrival, last_queued;
};
struct signal_struct {
  struct list_head thread_head;
};
struct task_struct {
  unsigned __state, flags, policy;
  int exit_state, pid, prio, nr_dirtied;
  unsigned sched_contributes_to_load : 1, in_iowait : 1, frozen : 1;
  unsigned long nvcsw, nivcsw;
  void* reclaim_state;
  struct task_struct* group_leader;
  struct signal_struct* signal;
  struct list_head tasks, thread_node, children, sibling;
  void* vfork_done;
  __u8 is_blocked;  // with proxy execution, a task that is blocked on a mutex stays queued
  unsigned on_rq;   // the size varies
  __u64 start_time;
  struct css_set* cgroups;
  struct list_head cg_list;
  struct task_group* sched_task_group;
  struct sched_entity se;
  struct sched_info sched_info;
  // Since 6.18, with cfs_rq.throttled_limbo_list
  _Bool throttled;
  struct list_head throttle_node;
};
// 2f064a59a11f ("sched: Change task_struct::state")
struct task_struct___before_5_14 {
  long state;
};
// The number of the system call that a task is in, on each architecture.
struct pt_regs___x86 {
  unsigned long orig_ax;
};
struct pt_regs___arm64 {
  __s32 syscallno;
};
struct kernel_cpustat {
  __u64 cpustat[1];
};
struct cpuacct {
  __u64* cpuusage;
  struct kernel_cpustat* cpustat;
};
// What cpuacct.cpuusage points to before 5.17:
// dd02d4234c9a ("sched/cpuacct: Fix user/system in shown cpuacct.usage*")
struct cpuacct_usage {
  __u64 usages[1];
};

// The memory controller

struct page_counter {
  atomic64_t usage;
  unsigned long watermark, failcnt, high;
};
struct memcg_vmstats {
  unsigned long events[1], events_local[1];
};
struct lruvec {
  // Since 6.1, with CONFIG_LRU_GEN: ec1c86b25f4b ("mm: multi-gen LRU: groundwork")
  struct {
    unsigned long max_seq;
    long nr_pages[1];  // by generation, type and zone
  } lrugen;
};
struct mem_cgroup_per_node {
  struct lruvec lruvec;
  unsigned long lru_zone_size[1];  // by zone and list
};
// For BTF that keeps the arrays' dimensions: see psi_group___unflattened.
struct mem_cgroup_per_node___unflattened {
  struct {
    struct {
      long nr_pages[1][1][1];
    } lrugen;
  } lruvec;
  unsigned long lru_zone_size[1][1];
};
struct mem_cgroup {
  struct cgroup_subsys_state css;
  struct page_counter memory, swap, memsw, kmem;
  struct memcg_vmstats* vmstats;
  atomic64_t memory_events[1];
  struct mem_cgroup_per_node* nodeinfo[1];
};

struct obj_cgroup {
  struct mem_cgroup* memcg;
};

// Pages

struct inode {
  unsigned short i_mode;
};
struct address_space {
  struct inode* host;
};
// page.flags is not declared, because its type differs between kernels. Read it as the first word.
struct page {
  struct address_space* mapping;
  unsigned long compound_head;
  unsigned long memcg_data;
  unsigned char compound_order;  // in the first tail page, before 6.1
};
// bcfe06bf2622 ("mm: memcontrol: Use helpers to read page's memcg data")
struct page___before_5_11 {
  struct mem_cgroup* mem_cgroup;
};
// Linux 7.1 renamed compound_head, which may now also hold a mask.
struct page___since_7_1 {
  unsigned long compound_info;
};
struct folio {
  unsigned long _flags_1;      // since 6.6 the low byte is the order
  unsigned char _folio_order;  // from 6.1 to 6.5
};

// The pids controller

struct pids_cgroup {
  atomic64_t events_local[2];
};
// 3f26a885a068 ("cgroup/pids: Add pids.events.local")
struct pids_cgroup___before_6_11 {
  atomic64_t events_limit;
};

// The block layer

struct device {
  __u32 devt;
};
struct backing_dev_info {
  struct device *dev, *owner;
};
struct gendisk {
  int major, first_minor;
  __u64 diskseq;  // since 5.15: cf179948554a ("block: add disk sequence number")
  struct backing_dev_info* bdi;
};
struct elevator_type {
  const char* elevator_name;
};
struct elevator_queue {
  struct elevator_type* type;
};
struct request_queue {
  struct gendisk* disk;
  struct elevator_queue* elevator;
  void* td;  // the throttler's data
};
// edb0872f44ec ("block: move the bdi from the request_queue to the gendisk")
struct request_queue___before_5_15 {
  int id;
  struct backing_dev_info* backing_dev_info;
};
struct bio_vec {
  struct page* bv_page;
};
struct bio {
  struct blkcg_gq* bi_blkg;
  struct bio_vec* bi_io_vec;
};
struct request {
  struct request_queue* q;
  struct bio* bio;
  unsigned cmd_flags, __data_len;
  __u64 start_time_ns;  // 0 if the queue has neither iostats nor a scheduler
};
// f3fa33acca9f ("block: remove the ->rq_disk field in struct request")
struct request___before_5_17 {
  struct gendisk* rq_disk;
};
struct blkg_iostat {
  __u64 bytes[3], ios[3];
};
struct blkg_iostat_set {
  struct blkg_iostat cur, last;
};
struct blkcg_gq {
  struct request_queue* q;
  struct blkcg* blkcg;
  struct hlist_node blkcg_node;
  struct blkg_iostat_set* iostat_cpu;
  struct blkg_iostat_set iostat;
  void* pd[1];
};
struct blkcg {
  struct cgroup_subsys_state css;
  struct hlist_head blkg_list;
};
struct blkg_rwstat {
  struct percpu_counter cpu_cnt[1];
  atomic64_t aux_cnt[1];
};
struct throtl_grp {
  void* td;
  struct blkg_rwstat stat_bytes, stat_ios;
  // Whether the group or an ancestor has a limit, indexed by READ and WRITE.
  _Bool has_rules_bps[2], has_rules_iops[2];
};
// 81c7a63abc7c ("blk-throttle: improve bypassing bios checkings")
struct throtl_grp___before_6_1 {
  _Bool has_rules[2];
};

#pragma clang attribute pop

// The values of these enums differ between kernels, so read them with bpf_core_enum_value().

enum cgroup_subsys_id {
  cpu_cgrp_id,
  cpuacct_cgrp_id,
  io_cgrp_id,
  memory_cgrp_id,
  perf_event_cgrp_id,
  pids_cgrp_id
};
enum pageflags { PG_head };
enum zone_type { __MAX_NR_ZONES };
enum memcg_memory_event { MEMCG_HIGH, MEMCG_MAX };
enum psi_states { PSI_IO_SOME, PSI_IO_FULL, PSI_MEM_SOME, PSI_MEM_FULL };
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

// These have the same values on every kernel.

enum cpu_usage_stat { CPUTIME_USER, CPUTIME_NICE, CPUTIME_SYSTEM, CPUTIME_SOFTIRQ, CPUTIME_IRQ };
enum { RWSTAT_READ, RWSTAT_WRITE, RWSTAT_SYNC, RWSTAT_ASYNC, RWSTAT_DISCARD };  // in a blkg_rwstat
enum { LRU_INACTIVE_FILE = 2, NR_LRU_LISTS = 5 };
enum { LRU_GEN_FILE = 1, ANON_AND_FILE = 2, MIN_NR_GENS = 2, MAX_NR_GENS = 4 };
enum {
  CSS_VISIBLE = 1 << 3,  // the css has its files. The kernel's enum has no name to relocate by
  CGRP_ROOT_PIDS_LOCAL_EVENTS = 1 << 20,
  TASK_ON_RQ_QUEUED = 1,
  TASK_ON_RQ_MIGRATING = 2,
  MAX_RT_PRIO = 100,
  ROOT_CGROUP_ID = 1,  // in every hierarchy
};
