// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Reports the counters of each v2 cgroup as it is removed. Its files are gone by then, but its
// controllers' states are freed only after rmdir has released cgroup_mutex.
#include "collectors/bpf/controllers.bpf.h"
#include "collectors/bpf/removal_record.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct hlist_node {
  struct hlist_node* next;
};
struct hlist_head {
  struct hlist_node* first;
};
struct backing_dev_info {
  void* dev;
};
struct gendisk {
  int major, first_minor;
  __u64 diskseq;
  struct backing_dev_info* bdi;
};
struct request_queue {
  struct gendisk* disk;
};
struct blkg_iostat {
  __u64 bytes[3], ios[3];
};
struct blkg_iostat_set {
  struct blkg_iostat cur, last;
};
struct blkcg_gq {
  struct request_queue* q;
  struct hlist_node blkcg_node;
  struct blkg_iostat_set* iostat_cpu;
  struct blkg_iostat_set iostat;
};
struct blkcg {
  struct cgroup_subsys_state css;
  struct hlist_head blkg_list;
};
#pragma clang attribute pop

enum { MAX_QUEUES = 64, RING_BYTES = 256 * 1024 };

__u64 lost;  // records that didn't fit

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, RING_BYTES);  // some 1,000 records with one device
} records SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct removal_record);
} scratch SEC(".maps");

static __always_inline void get_io(__u64* values, const struct blkg_iostat* stat) {
  values[0] = BPF_CORE_READ(stat, bytes[0]);
  values[1] = BPF_CORE_READ(stat, bytes[1]);
  values[2] = BPF_CORE_READ(stat, ios[0]);
  values[3] = BPF_CORE_READ(stat, ios[1]);
}

// `known` must hold the kernel's sum first: a flush meanwhile then leaves it low, and not high.
struct summing {
  const void* counted;  // per CPU
  const void* flushed;  // per CPU: the part that is in the kernel's sum
  struct removal_sums* sums;
};

static __always_inline void add_cpu(struct removal_sums* sums, const __u64* counted,
                                    const __u64* flushed) {
  for (int i = 0; i < 4; ++i) {
    sums->own[i] += counted[i];
    sums->known[i] += counted[i] - flushed[i];
  }
}

static long add_cpu_time_on(__u32 cpu, struct summing* summing) {
  const __u64 offset = offset_of_cpu(cpu);
  if (offset == NO_SUCH_CPU) return 1;
  __u64 counted[4] = {}, flushed[4] = {};
  get_cpu_time(flushed, summing->flushed + offset);
  get_cpu_time(counted, summing->counted + offset);
  add_cpu(summing->sums, counted, flushed);
  return 0;
}

static long add_io_on(__u32 cpu, struct summing* summing) {
  const __u64 offset = offset_of_cpu(cpu);
  if (offset == NO_SUCH_CPU) return 1;
  __u64 counted[4], flushed[4];
  get_io(flushed, summing->flushed + offset);
  get_io(counted, summing->counted + offset);
  add_cpu(summing->sums, counted, flushed);
  return 0;
}

static __always_inline void read_cpu_time(struct cgroup* cgroup, struct removal_record* record) {
  struct summing summing;
  if (bpf_core_field_exists(cgroup->rstat_base_cpu)) {
    const struct cgroup_rstat_base_cpu* each = BPF_CORE_READ(cgroup, rstat_base_cpu);
    summing = (struct summing){&each->bstat, &each->last_bstat, &record->cpu};
  } else {
    const struct cgroup___before_6_16* older = (void*)cgroup;
    const struct cgroup_rstat_cpu* each = BPF_CORE_READ(older, rstat_cpu);
    summing = (struct summing){&each->bstat, &each->last_bstat, &record->cpu};
  }
  get_cpu_time(record->cpu.known, &cgroup->bstat);
  bpf_loop(MAX_CPUS, add_cpu_time_on, &summing, 0);
  record->user_shown = BPF_CORE_READ(cgroup, prev_cputime.utime);
  record->system_shown = BPF_CORE_READ(cgroup, prev_cputime.stime);
}

static __always_inline void read_throttling(struct cgroup* cgroup, struct removal_record* record) {
  const struct task_group* group = STATE_OF(cgroup, cpu_cgrp_id);
  if (!group || !bpf_core_field_exists(group->cfs_bandwidth.quota)) return;
  if (BPF_CORE_READ(group, cfs_bandwidth.quota) == ~0ULL) return;
  record->flags |= REMOVAL_HAS_QUOTA;
  get_throttling(record->throttling, group);
}

static __always_inline void read_memory(struct cgroup* cgroup, struct removal_record* record) {
  const struct mem_cgroup* memory = STATE_OF(cgroup, memory_cgrp_id);
  if (!memory) return;
  record->flags |= REMOVAL_HAS_MEMORY;
  record->memory_peak_pages = BPF_CORE_READ(memory, memory.watermark);
}

static __always_inline void read_pids(struct cgroup* cgroup, struct removal_record* record) {
  const struct pids_cgroup* pids = STATE_OF(cgroup, pids_cgrp_id);
  if (!pids) return;
  record->flags |= REMOVAL_HAS_PIDS;
  record->refused_forks = refused_forks_of(cgroup, pids);
}

static __always_inline void read_device(const struct blkcg_gq* group, const struct gendisk* disk,
                                        struct removal_device* device) {
  *device = (struct removal_device){.major_number = BPF_CORE_READ(disk, major),
                                    .minor_number = BPF_CORE_READ(disk, first_minor),
                                    .disk_sequence = BPF_CORE_READ(disk, diskseq)};
  const struct blkg_iostat_set* each = BPF_CORE_READ(group, iostat_cpu);
  struct summing summing = {&each->cur, &each->last, &device->io};
  get_io(device->io.known, &group->iostat.cur);
  bpf_loop(MAX_CPUS, add_io_on, &summing, 0);
}

static __always_inline void read_io(struct cgroup* cgroup, struct removal_record* record) {
  const struct blkcg* io = STATE_OF(cgroup, io_cgrp_id);
  if (!io) return;
  record->io_serial = BPF_CORE_READ(io, css.serial_nr);
  record->parent_io_serial = BPF_CORE_READ(io, css.parent, serial_nr);
  struct hlist_node* node = BPF_CORE_READ(io, blkg_list.first);
  for (int seen = 0; node && seen < MAX_QUEUES; ++seen, node = BPF_CORE_READ(node, next)) {
    struct blkcg_gq* group = 0;
    group = (void*)node - __builtin_preserve_field_info(group->blkcg_node, BPF_FIELD_BYTE_OFFSET);
    const struct gendisk* disk = BPF_CORE_READ(group, q, disk);
    // io.stat has no name for a hidden disk, such as an NVMe path that repeats its head's requests.
    if (!BPF_CORE_READ(disk, bdi, dev)) continue;
    const __u64 index = record->device_count;
    if (index >= REMOVAL_MAX_DEVICES) return;
    read_device(group, disk, &record->devices[index]);
    record->device_count = index + 1;
  }
}

SEC("raw_tp/cgroup_rmdir")
int report_removal(struct bpf_raw_tracepoint_args* context) {
  struct cgroup* cgroup = (void*)context->args[0];
  const __u32 key = 0;
  struct removal_record* record = bpf_map_lookup_elem(&scratch, &key);
  if (!record || BPF_CORE_READ(cgroup, root, hierarchy_id) != 0) return 0;

  const __u64 fixed_size = __builtin_offsetof(struct removal_record, devices);
  __builtin_memset(record, 0, fixed_size);
  record->id = BPF_CORE_READ(cgroup, kn, id);
  record->parent_id = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);
  read_cpu_time(cgroup, record);
  read_throttling(cgroup, record);
  read_memory(cgroup, record);
  read_pids(cgroup, record);
  read_io(cgroup, record);
  const __u64 devices = record->device_count;
  if (devices > REMOVAL_MAX_DEVICES) return 0;  // for the verifier
  const __u64 size = fixed_size + devices * sizeof(struct removal_device);
  // User space takes the record when discovery tells it to, so a storm of removals needn't wake it.
  const _Bool is_filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;
  if (bpf_ringbuf_output(&records, record, size,
                         is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
    ++lost;  // cgroup_mutex serialises this
  return 0;
}
