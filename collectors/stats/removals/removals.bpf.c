// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Reports the counters of each cgroup as it is removed, so that a job that ends between two scrapes
// is still counted in full.
//
// When cgroup_destroy_locked() returns, the cgroup's files are gone, but each controller's css is
// freed only after rmdir has released cgroup_mutex. report_removal() reads the counters from each
// css, adds the per-CPU parts that the kernel has not flushed, and writes one removal_record to a
// ring buffer for each hierarchy that has counters. RemovalLedger turns the records into the
// figures that the files would have shown.
//
// cgroup_mutex also serialises this program, so the program can work in global variables.
#include "collectors/bpf/block.bpf.h"
#include "collectors/bpf/has_run.h"
#include "collectors/bpf/percpu.bpf.h"
#include "collectors/stats/figures/controllers.bpf.h"
#include "collectors/stats/removals/removal_record.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

enum { MAX_QUEUES = 64 };

const volatile __u32 ring_bytes = 0;  // set before loading, as is the size of `records`

__u64 lost;  // records that didn't fit
struct removal_record record;
// add_all_cpus() adds to these, or to the record's CPU times.
struct raw_io own_io, known_io;
__u64 counter_sum;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

// The type of the kernel object at the `address` that add_all_cpus() takes.
enum percpu_source { OF_CGROUP, OF_BLKCG_GQ, OF_CPUACCT, OF_PERCPU_COUNTER };

static __always_inline struct raw_io io_in(const struct blkg_iostat* stat) {
  return (struct raw_io){.read_bytes = BPF_CORE_READ(stat, bytes[0]),
                         .written_bytes = BPF_CORE_READ(stat, bytes[1]),
                         .reads = BPF_CORE_READ(stat, ios[0]),
                         .writes = BPF_CORE_READ(stat, ios[1])};
}

// Adds one CPU's count to `own`, and the unflushed part of that count to `known`. The `flushed`
// part is already in the kernel's total, with which `known` starts.
#define ADD_UNFLUSHED(own, known, counted, flushed, field) \
  ((own).field += (counted).field, (known).field += (counted).field - (flushed).field)

static __always_inline void add_cpu_time(const struct cgroup* cgroup, __u64 offset) {
  struct raw_cpu_time flushed, counted;
  if (bpf_core_field_exists(cgroup->rstat_base_cpu)) {
    const struct cgroup_rstat_base_cpu* own = (void*)BPF_CORE_READ(cgroup, rstat_base_cpu) + offset;
    flushed = cpu_time_in(&own->last_bstat);
    counted = cpu_time_in(&own->bstat);
  } else {
    const struct cgroup___before_6_16* older = (void*)cgroup;
    const struct cgroup_rstat_cpu* own = (void*)BPF_CORE_READ(older, rstat_cpu) + offset;
    flushed = cpu_time_in(&own->last_bstat);
    counted = cpu_time_in(&own->bstat);
  }
  ADD_UNFLUSHED(record.own_cpu, record.known_cpu, counted, flushed, run);
  ADD_UNFLUSHED(record.own_cpu, record.known_cpu, counted, flushed, user);
  ADD_UNFLUSHED(record.own_cpu, record.known_cpu, counted, flushed, system);
}

static __always_inline void add_io(const struct blkcg_gq* group, __u64 offset) {
  const struct blkg_iostat_set* own = (void*)BPF_CORE_READ(group, iostat_cpu) + offset;
  const struct raw_io flushed = io_in(&own->last);
  const struct raw_io counted = io_in(&own->cur);
  ADD_UNFLUSHED(own_io, known_io, counted, flushed, read_bytes);
  ADD_UNFLUSHED(own_io, known_io, counted, flushed, written_bytes);
  ADD_UNFLUSHED(own_io, known_io, counted, flushed, reads);
  ADD_UNFLUSHED(own_io, known_io, counted, flushed, writes);
}

GLOBAL add_one_cpu(__u32 cpu, __u32 source, __u64 address) {
  const __u64 offset = offset_of_cpu(cpu);
  const struct blkcg_gq* group = (void*)address;
  const struct percpu_counter* counter = (void*)address;
  if (!offset) return 0;
  if (source == OF_CGROUP) {
    add_cpu_time((void*)address, offset);
  } else if (source == OF_BLKCG_GQ && bpf_core_field_exists(group->iostat_cpu)) {
    add_io(group, offset);
  } else if (source == OF_CPUACCT) {
    add_cpuacct(&record.known_cpu, (void*)address, offset);
  } else if (source == OF_PERCPU_COUNTER && bpf_core_field_exists(counter->counters)) {
    __s32 count = 0;
    bpf_probe_read_kernel(&count, sizeof count, (void*)BPF_CORE_READ(counter, counters) + offset);
    counter_sum += count;
  }
  return 0;
}

// Read the kernel's flushed total before calling this. If the kernel flushes a CPU between the two
// reads, the result is then too low, and never too high.
GLOBAL add_all_cpus(__u32 source, __u64 address) {
  for (__u32 cpu = 0; cpu < cpu_count; ++cpu) add_one_cpu(cpu, source, address);
  return 0;
}

static __always_inline void read_cpu_time(const struct cgroup* cgroup) {
  const struct cpuacct* accounts = CSS_OF(cgroup, cpuacct_cgrp_id);
  if (record.hierarchy == IN_V2) {
    record.known_cpu = cpu_time_in(&cgroup->bstat);
    add_all_cpus(OF_CGROUP, (__u64)cgroup);
  } else if (accounts) {
    add_all_cpus(OF_CPUACCT, (__u64)accounts);
  } else {
    return;
  }
  record.flags |= REMOVAL_HAS_CPU_TIME;
  record.prev_utime = BPF_CORE_READ(cgroup, prev_cputime.utime);
  record.prev_stime = BPF_CORE_READ(cgroup, prev_cputime.stime);
}

static __always_inline void read_throttling(const struct cgroup* cgroup) {
  const struct task_group* group = CSS_OF(cgroup, cpu_cgrp_id);
  if (!group || !bpf_core_field_exists(group->cfs_bandwidth.quota)) return;
  if (BPF_CORE_READ(group, cfs_bandwidth.quota) == ~0ULL) return;
  record.flags |= REMOVAL_HAS_QUOTA;
  struct throttling_figures* throttling = (void*)record.throttling;
  throttling->bursts = throttling->burst_time = FIGURE_ABSENT;
  get_throttling(throttling, group);
}

static __always_inline void read_memory(const struct cgroup* cgroup) {
  const struct mem_cgroup* memory = CSS_OF(cgroup, memory_cgrp_id);
  if (!memory) return;
  record.flags |= REMOVAL_HAS_MEMORY;
  record.memory_peak_pages = BPF_CORE_READ(memory, memory.watermark);
}

static __always_inline void read_pids(const struct cgroup* cgroup) {
  const struct pids_cgroup* pids = CSS_OF(cgroup, pids_cgrp_id);
  if (!pids) return;
  record.flags |= REMOVAL_HAS_PIDS;
  record.refused_forks = refused_forks_of(cgroup, pids);
}

static __always_inline __u64 rwstat_total(const struct blkg_rwstat* stat, __u32 index) {
  const struct percpu_counter* counter =
      (void*)stat->cpu_cnt + index * bpf_core_type_size(struct percpu_counter);
  counter_sum = BPF_CORE_READ(counter, count) + word_at(stat->aux_cnt, index);
  add_all_cpus(OF_PERCPU_COUNTER, (__u64)counter);
  return counter_sum;
}

// Reads blk-throttle's counters for the disk, and returns whether they apply. They don't for a disk
// that uses BFQ: cgmeter exports BFQ's own files for such a disk, and this program can't read BFQ's
// counters, whose types may be in a module.
static __always_inline int read_io_v1(const struct blkcg_gq* group, struct removal_device* device) {
  const struct throtl_grp* throttler = throttler_of(group);
  if (!bpf_core_field_exists(throttler->stat_bytes) || !throttler) return 0;
  if (is_scheduled_by_bfq(BPF_CORE_READ(group, q))) return 0;
  device->known.read_bytes = rwstat_total(&throttler->stat_bytes, RWSTAT_READ);
  device->known.written_bytes = rwstat_total(&throttler->stat_bytes, RWSTAT_WRITE);
  device->known.reads = rwstat_total(&throttler->stat_ios, RWSTAT_READ);
  device->known.writes = rwstat_total(&throttler->stat_ios, RWSTAT_WRITE);
  device->sync_bytes = rwstat_total(&throttler->stat_bytes, RWSTAT_SYNC);
  device->async_bytes = rwstat_total(&throttler->stat_bytes, RWSTAT_ASYNC);
  device->discarded_bytes = rwstat_total(&throttler->stat_bytes, RWSTAT_DISCARD);
  return 1;
}

// `address` is that of a blkcg_gq.
GLOBAL add_device(__u64 address) {
  const struct blkcg_gq* group = (void*)address;
  if (!bpf_core_field_exists(group->q)) return 0;
  const struct request_queue* queue = BPF_CORE_READ(group, q);
  const struct backing_dev_info* bdi = bdi_of(queue);
  // Skip a hidden disk, for which io.stat has no name. An example is one path of a multipath NVMe
  // namespace, whose requests are also counted on the head disk.
  if (!BPF_CORE_READ(bdi, dev)) return 0;
  const __u64 index = record.device_count;
  if (index >= REMOVAL_MAX_DEVICES) {
    record.flags |= REMOVAL_HAS_MORE_DEVICES;
    return 0;
  }
  const __u32 number = BPF_CORE_READ(bdi, owner, devt);
  struct removal_device* device = &record.devices[index];
  *device = (struct removal_device){.major_number = number >> MINOR_BITS,
                                    .minor_number = number & ((1 << MINOR_BITS) - 1),
                                    .disk_sequence = disk_sequence_of(queue)};
  if (record.hierarchy == IN_V2) {
    own_io = (struct raw_io){};
    known_io = io_in(&group->iostat.cur);
    add_all_cpus(OF_BLKCG_GQ, address);
    device->own = own_io;
    device->known = known_io;
  } else if (!read_io_v1(group, device)) {
    return 0;
  }
  record.device_count = index + 1;
  return 0;
}

static __always_inline void read_io(const struct cgroup* cgroup) {
  const struct blkcg* io = CSS_OF(cgroup, io_cgrp_id);
  if (!io) return;
  record.io_serial = BPF_CORE_READ(io, css.serial_nr);
  record.parent_io_serial = BPF_CORE_READ(io, css.parent, serial_nr);
  struct hlist_node* node = BPF_CORE_READ(io, blkg_list.first);
  for (int seen = 0; node && seen < MAX_QUEUES; ++seen, node = BPF_CORE_READ(node, next))
    add_device((__u64)node - OFFSET_OF(struct blkcg_gq, blkcg_node));
}

// Returns HIERARCHY_IDS for a v1 hierarchy that has none of the controllers of interest.
static __always_inline enum hierarchy_id hierarchy_of(const struct cgroup* cgroup) {
  if (BPF_CORE_READ(cgroup, root, hierarchy_id) == 0) return IN_V2;
  if (CSS_OF(cgroup, cpuacct_cgrp_id)) return IN_CPUACCT;
  if (CSS_OF(cgroup, cpu_cgrp_id)) return IN_CPU;
  if (CSS_OF(cgroup, memory_cgrp_id)) return IN_MEMORY;
  if (CSS_OF(cgroup, pids_cgrp_id)) return IN_PIDS;
  return CSS_OF(cgroup, io_cgrp_id) ? IN_BLKIO : HIERARCHY_IDS;
}

// `address` is that of a struct cgroup.
GLOBAL report_removal(__u64 address) {
  const struct cgroup* cgroup = (void*)address;
  const __u64 fixed_size = __builtin_offsetof(struct removal_record, devices);
  __builtin_memset(&record, 0, fixed_size);
  record.hierarchy = hierarchy_of(cgroup);
  if (record.hierarchy == HIERARCHY_IDS) return 0;
  record.id = BPF_CORE_READ(cgroup, kn, id);
  record.parent_id = BPF_CORE_READ(cgroup, self.parent, cgroup, kn, id);
  read_cpu_time(cgroup);
  read_throttling(cgroup);
  read_memory(cgroup);
  read_pids(cgroup);
  read_io(cgroup);
  const __u64 devices = record.device_count;
  if (devices > REMOVAL_MAX_DEVICES) return 0;  // for the verifier
  const __u64 size = fixed_size + devices * sizeof(struct removal_device);
  // User space reads the ring when inotify reports the removal, so a wakeup is needed only if the
  // ring is filling up.
  const _Bool is_filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > ring_bytes / 4;
  if (bpf_ringbuf_output(&records, &record, size,
                         is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
    ++lost;
  return 0;
}

// User space attaches only one of the next two programs, and prefers fexit. report_removal() takes
// time in proportion to the number of CPUs and disks, and the cgroup_rmdir tracepoint runs with
// interrupts off. So the tracepoint is only the fallback for kernels where fexit doesn't work.
SEC("fexit/cgroup_destroy_locked")
int BPF_PROG(after_destruction, const struct cgroup* cgroup, int error) {
  if (!error) report_removal(address_of(cgroup));
  return 0;
}

SEC("raw_tp/cgroup_rmdir")
int BPF_PROG(on_rmdir, __u64 cgroup) {
  report_removal(cgroup);
  return 0;
}

// Loaded only before Linux 5.19: see offset_of_cpu(). User space runs this program on each online
// CPU, and the tracepoint runs it on each CPU that comes online later.
SEC("raw_tp/cpuhp_exit")
int BPF_PROG(find_own_offset) {
  note_own_offset();
  return PROGRAM_HAS_RUN;
}
