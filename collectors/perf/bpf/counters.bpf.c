// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Charges what each CPU's perf events count to the cgroup that was running there.
//
// User space opens one set of events on each CPU, for the whole CPU. At each switch to another
// cgroup, on_switch() reads those events and adds the differences to the entry of the outgoing
// cgroup and this CPU. The first charge also records the cgroup's ancestors, so that user space can
// add the counts to every level, even if the cgroup has been removed by then.
//
// To read, user space runs control() on each CPU, which charges the interval so far and moves the
// CPU to the other of two buffers. It then empties the idle buffer. Scaling for multiplexing is
// left to user space, so each entry has the times enabled and running as well as the value.
#include "collectors/bpf/has_run.h"
#include "collectors/perf/bpf/cgroups.bpf.h"
#include "collectors/perf/bpf/counters_maps.h"

// Only a GPL-compatible program may read perf events.
char program_license[] SEC("license") = "Dual BSD/GPL";

// Set before loading. When the number of events changes, user space loads a new program, which
// shares the maps `events` and `cpus` with the old program. control() hands each CPU over to the
// new program in one step, by storing program_id in the CPU's state.
const volatile __u32 event_count = 1;
const volatile __u64 program_id = 1;

enum { MAX_ERRNO = 4095 };

struct counters_fill fill[2];

// Sizes of 1 are placeholders, which user space sets before loading.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);  // at cpu * COUNTERS_MAX_EVENTS + event
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
  __uint(max_entries, 1);
} events SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // by CPU
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct counters_cpu));
  __uint(max_entries, 1);
} cpus SEC(".maps");

// These maps are double-buffered. CPUs charge to one buffer while user space drains the other, so
// no entry is ever read half written or deleted in use, and no entry outlives a read.
//
// A hash map that is not preallocated takes its entries from a small kernel cache, which can be
// empty for a moment. A new entry then goes into a spare map, which is preallocated.
struct charges_map {
  __uint(type, BPF_MAP_TYPE_HASH);  // event_count differences for each cgroup and CPU
  __uint(key_size, sizeof(struct counters_key));
  __uint(value_size, 1);
  __uint(max_entries, 1);
} charges0 SEC(".maps"), charges1 SEC(".maps"), spare_charges0 SEC(".maps"),
    spare_charges1 SEC(".maps");

struct ancestries_map {
  __uint(type, BPF_MAP_TYPE_HASH);  // by cgroup ID
  __uint(key_size, sizeof(__u64));
  __uint(value_size, sizeof(struct cgroup_ancestry));
  __uint(max_entries, 1);
} ancestries0 SEC(".maps"), ancestries1 SEC(".maps"), spare_ancestries0 SEC(".maps"),
    spare_ancestries1 SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // a new entry's initial value; too large for the stack
  __uint(key_size, sizeof(__u32));
  __uint(value_size, COUNTERS_MAX_EVENTS * sizeof(struct counters_count));
  __uint(max_entries, 1);
} zeros SEC(".maps");

static __always_inline struct counters_cpu* this_cpu(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&cpus, &cpu);
}

// Null unless this program is counting on this CPU.
static __always_inline struct counters_cpu* counting_cpu(void) {
  struct counters_cpu* state = this_cpu();
  return state && state->cgroup_id && state->program == program_id ? state : 0;
}

static __always_inline void switch_to(struct counters_cpu* state, struct task_struct* task) {
  struct cgroup* cgroup = perf_cgroup_of(task);
  state->task = (__u64)task;
  state->cgroup = (__u64)cgroup;
  state->cgroup_id = cgroup->kn->id;
}

struct buffer {
  void *charges, *spare_charges, *ancestries, *spare_ancestries;
  struct counters_fill* fill;
};

// Null if the maps are full.
static __always_inline struct counters_count* find_entry(const struct counters_cpu* state,
                                                         __u32 cpu, const struct buffer buffer) {
  const struct counters_key key = {state->cgroup_id, cpu};
  struct counters_count* entry = bpf_map_lookup_elem(buffer.charges, &key);
  if (entry) return entry;

  const __u32 first = 0;
  const void* empty = bpf_map_lookup_elem(&zeros, &first);
  if (!empty) return 0;
  int status = record_ancestry((struct cgroup*)state->cgroup, &state->cgroup_id, buffer.ancestries,
                               buffer.spare_ancestries);
  if (status == 0) __sync_fetch_and_add(&buffer.fill->ancestries, 1);
  if (status != 0 && status != -EEXIST) return 0;

  status = bpf_map_update_elem(buffer.charges, &key, empty, BPF_NOEXIST);
  if (status == 0) __sync_fetch_and_add(&buffer.fill->charges, 1);
  if (!is_out_of_memory(status)) return bpf_map_lookup_elem(buffer.charges, &key);
  bpf_map_update_elem(buffer.spare_charges, &key, empty, BPF_NOEXIST);
  return bpf_map_lookup_elem(buffer.spare_charges, &key);
}

static __always_inline int read_event(__u32 cpu, __u32 event, struct bpf_perf_event_value* now) {
  return bpf_perf_event_read_value(&events, cpu * COUNTERS_MAX_EVENTS + event, now, sizeof *now);
}

static __always_inline int has_bit(const __u64* words, __u32 event) {
  return (words[event / 64] >> (event % 64)) & 1;
}

static __always_inline void add_differences(struct counters_cpu* state, __u32 cpu,
                                            struct counters_count* entry) {
  // Reading an event's enabled and running times is a third of the cost of a read. So an event in
  // `followers` reuses the times of the preceding event, which is in the same perf group.
  __u64 enabled = 0, running = 0;
  int has_times = 0;
  for (__u32 i = 0; i < COUNTERS_MAX_EVENTS && i < event_count; ++i) {
    if (!has_bit(state->active, i)) continue;
    struct counters_count* last = &state->last[i];
    struct bpf_perf_event_value now;
    if (has_bit(state->followers, i)) {
      now.counter = bpf_perf_event_read(&events, cpu * COUNTERS_MAX_EVENTS + i);
      if (!has_times || now.counter >= (__u64)-MAX_ERRNO) continue;
    } else {
      has_times = read_event(cpu, i, &now) == 0;
      if (!has_times) continue;
      enabled = now.enabled - last->enabled;
      running = now.running - last->running;
    }
    entry[i].value += now.counter - last->value;
    entry[i].enabled += enabled;
    entry[i].running += running;
    *last = (struct counters_count){now.counter, last->enabled + enabled, last->running + running};
  }
}

// Charges the counts since the last charge to the cgroup that was recorded at the start of that
// interval. The recorded cgroup differs from the running task's cgroup if the task has been moved
// since. This is intended: when a process joins a container, the counts from before the move must
// stay with the old cgroup.
static __always_inline void charge_interval(struct counters_cpu* state) {
  const __u32 cpu = bpf_get_smp_processor_id();
  // Some kernels skip BPF programs for certain tasks, so on_switch() may have missed the switch to
  // the running task.
  struct task_struct* running = bpf_get_current_task_btf();
  if ((__u64)running != state->task) switch_to(state, running);
  struct counters_count* entry =
      state->buffer ? find_entry(state, cpu,
                                 (struct buffer){&charges1, &spare_charges1, &ancestries1,
                                                 &spare_ancestries1, &fill[1]})
                    : find_entry(state, cpu,
                                 (struct buffer){&charges0, &spare_charges0, &ancestries0,
                                                 &spare_ancestries0, &fill[0]});
  if (entry) {
    add_differences(state, cpu, entry);
  } else {
    add_differences(state, cpu, state->overflowed);
    ++state->overflows;
  }
}

// PERF_COUNT_SW_CGROUP_SWITCHES would avoid running this for switches within a cgroup. But that
// event doesn't name the incoming task, so a moved task would look the same as a missed switch, and
// whole time slices would be charged to the wrong cgroup.
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempt, struct task_struct* outgoing, struct task_struct* incoming) {
  struct counters_cpu* state = counting_cpu();
  if (!state) return 0;
  struct cgroup* cgroup = perf_cgroup_of(incoming);
  // A switch within one cgroup needs no charge, except in the root cgroup. The root has the idle
  // task, so its intervals could be long, and after a missed switch the whole interval would be
  // charged to another cgroup.
  if ((__u64)cgroup == state->cgroup && (__u64)outgoing == state->task && cgroup->level > 0) {
    state->task = (__u64)incoming;
    return 0;
  }
  charge_interval(state);
  switch_to(state, incoming);
  return 0;
}

// Moving a task between cgroups causes no context switch. The moved task is often the current one.
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move) {
  struct counters_cpu* state = counting_cpu();
  if (!state) return 0;
  charge_interval(state);
  switch_to(state, bpf_get_current_task_btf());
  return 0;
}

// Whether the task on a CPU has been moved to another cgroup since it was switched in.
static __always_inline int check_move(__u32 cpu) {
  const struct counters_cpu* state = bpf_map_lookup_elem(&cpus, &cpu);
  return state && state->cgroup_id &&
         (__u64)perf_cgroup_of_stored((struct task_struct*)state->task) != state->cgroup;
}

// User space runs this program with a counters_command. COUNTERS_FLUSH runs on the CPU to be
// flushed, so a CPU's state is only ever changed on that CPU, between context switches.
SEC("raw_tp")
int BPF_PROG(control, __u64 command, __u64 cpu_or_buffer, __u64 active_low, __u64 active_high,
             __u64 followers_low, __u64 followers_high) {
  if (command == COUNTERS_CHECK_MOVE) return PROGRAM_HAS_RUN | check_move(cpu_or_buffer);
  struct counters_cpu* state = this_cpu();
  if (!state) return 0;
  if (state->cgroup_id) charge_interval(state);

  // Set the baseline (`last`) of each event that is new or is no longer a follower. `active`
  // temporarily holds only those events.
  state->active[0] = active_low & (~state->active[0] | (state->followers[0] & ~followers_low));
  state->active[1] = active_high & (~state->active[1] | (state->followers[1] & ~followers_high));
  for (__u32 i = 0; i < COUNTERS_MAX_EVENTS && i < event_count; ++i) {
    struct bpf_perf_event_value now;
    if (!has_bit(state->active, i) || read_event(bpf_get_smp_processor_id(), i, &now)) continue;
    state->last[i] = (struct counters_count){now.counter, now.enabled, now.running};
  }
  state->buffer = cpu_or_buffer;
  state->active[0] = active_low;
  state->active[1] = active_high;
  state->followers[0] = followers_low;
  state->followers[1] = followers_high;
  state->program = program_id;
  switch_to(state, bpf_get_current_task_btf());
  if (!state->active[0] && !state->active[1]) state->cgroup_id = 0;
  return PROGRAM_HAS_RUN | state->overflows;
}
