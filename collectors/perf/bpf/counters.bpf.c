// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Charges what each CPU's perf events count to the cgroup that was running there.
//
// User space opens one set of CPU-wide events on each CPU. At each switch to another cgroup,
// on_switch() reads each event as its counters_source says, and adds the increase to the outgoing
// cgroup's "charge": the counts that user space has yet to read. charges.bpf.h stores the charges.
//
// To read, user space runs control() on each CPU, which charges the interval so far and moves the
// CPU to the other of two buffers. It then empties the idle buffer. Scaling for multiplexing is
// left to user space, so a charge has the times enabled and running as well as the values.
#include "collectors/bpf/has_run.h"
#include "collectors/bpf/switch_chain.bpf.h"
#include "collectors/perf/bpf/charges.bpf.h"

// Only a GPL-compatible program may read perf events.
char program_license[] SEC("license") = "Dual BSD/GPL";

// Set before loading. When the events change, user space may load a new program, which shares the
// maps `events` and `cpus` with the old program. control() hands each CPU over to the new program
// in one step, by storing program_id in the CPU's state.
const volatile __u32 event_count = 1;
const volatile __u64 program_id = 1;
// Whether any event may have the source COUNTERS_LEADER. If this is 0, the calls of the perf
// helpers are dead code, so the program also loads on kernels that deny those helpers to tracing
// programs.
const volatile __u8 calls_helpers = 0;
const volatile __u32 perf_event_type_id = 0;  // of struct perf_event, in the kernel's BTF

enum { MAX_ERRNO = 4095 };

struct counters_plan next_plan;  // set before each COUNTERS_FLUSH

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

static __always_inline struct counters_cpu* state_of(__u32 cpu) {
  return bpf_map_lookup_elem(&cpus, &cpu);
}

// Null unless this program is counting on the CPU.
static __always_inline struct counters_cpu* counting_cpu(__u32 cpu) {
  struct counters_cpu* state = state_of(cpu);
  return state && state->cgroup_id && state->program == program_id ? state : 0;
}

GLOBAL switch_to_current(void) {
  struct counters_cpu* state = state_of(bpf_get_smp_processor_id());
  if (!state) return 0;
  state->task = bpf_get_current_task();
  const struct cgroup* cgroup = perf_cgroup_at(state->task);
  state->cgroup = (__u64)cgroup;
  state->cgroup_id = BPF_CORE_READ(cgroup, kn, id);
  return 0;
}

// The increase since the last charge, in ns, of the times enabled and running of the
// COUNTERS_LEADER event that was read last. The leader's followers reuse these times.
struct leader_times {
  __u64 enabled, running;
  _Bool are_known;
};

static __always_inline void add_by_helper(struct counters_cpu* state, __u32 cpu, __u32 i,
                                          __u64* values, struct leader_times* times) {
  const __u32 key = cpu * COUNTERS_MAX_EVENTS + i;
  struct bpf_perf_event_value now;
  // Skipping the times saves a third of the read.
  if (state->plan.sources[i] == COUNTERS_FOLLOWER) {
    now.counter = bpf_perf_event_read(&events, key);
    if (!times->are_known || now.counter >= (__u64)-MAX_ERRNO) return;
  } else {
    times->are_known = bpf_perf_event_read_value(&events, key, &now, sizeof now) == 0;
    if (!times->are_known) return;
    times->enabled = now.enabled - state->events[i].enabled;
    times->running = now.running - state->events[i].running;
    state->events[i].enabled = now.enabled;
    state->events[i].running = now.running;
  }
  values[i] += now.counter - state->events[i].value;
  values[event_count + i] += times->enabled;
  values[2 * event_count + i] += times->running;
  state->events[i].value = now.counter;
}

#ifdef COUNTERS_MAY_CAST
extern void* bpf_rdonly_cast(void* address, __u32 type) __ksym;
#endif

// Reads perf_event.count of the event at `address`. This is a plain load in the sched_switch
// program of counters_casting.bpf.c, and a helper call everywhere else.
static __always_inline __u64 count_in_place(__u64 address, _Bool is_in_switch) {
  const struct perf_event* event = (void*)address;
#ifdef COUNTERS_MAY_CAST
  if (is_in_switch) {
    event = bpf_rdonly_cast((void*)event, perf_event_type_id);
    return event->count.a.a.counter;
  }
#endif
  return BPF_CORE_READ(event, count.a.a.counter);
}

// Charges the counts since the last charge to the cgroup that was recorded at the start of that
// interval. The recorded cgroup differs from the running task's cgroup if the task has been moved
// since. This is intended: when a process joins a container, the counts from before the move must
// stay with the old cgroup. `switches` is rq->nr_switches.
static __always_inline void charge_interval(struct counters_cpu* state, __u32 cpu, __u64 switches,
                                            _Bool is_in_switch) {
  __u64* cache = cache_of(cpu, state->plan.buffer);
  if (!cache) return;
  // rq->clock would be cheaper to read, but can be stale: after a wakeup, the scheduler skips the
  // clock update at the switch.
  const __u64 now = bpf_ktime_get_ns();
  __u64* charge = running_charge(state, cache);
  __u64* values = charge + COUNTERS_VALUES;
  charge[COUNTERS_ELAPSED] += now - state->charged_at;
  charge[COUNTERS_SWITCHES] += switches - state->switches;
  state->charged_at = now;
  state->switches = switches;
  struct leader_times times = {};
  for (__u32 i = 0; i < COUNTERS_MAX_EVENTS && i < event_count; ++i) {
    const __u8 source = state->plan.sources[i];
    if (source == COUNTERS_DIRECT_READ) {
      const __u64 value = count_in_place(state->events[i].address, is_in_switch);
      values[i] += value - state->events[i].value;
      state->events[i].value = value;
    } else if (calls_helpers && source >= COUNTERS_LEADER) {
      add_by_helper(state, cpu, i, values, &times);
    }
  }
}

// As charge_interval(), between two context switches.
GLOBAL charge_current(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct counters_cpu* state = state_of(cpu);
  const struct task_struct* task = (void*)bpf_get_current_task();
  if (!state) return 0;
  if ((__u64)task != state->task) switch_to_current();  // see count_switch()
  charge_interval(state, cpu, BPF_CORE_READ(task, se.cfs_rq, rq, nr_switches), 0);
  return 0;
}

// PERF_COUNT_SW_CGROUP_SWITCHES would avoid running this for switches within a cgroup. But that
// event doesn't name the incoming task, so a moved task would look the same as a missed switch, and
// whole time slices would be charged to the wrong cgroup.
static __always_inline void count_switch(struct task_struct* outgoing,
                                         struct task_struct* incoming) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct counters_cpu* state = counting_cpu(cpu);
  if (!state) return;
  // Some kernels skip BPF programs for certain tasks, so the switch to `outgoing` may have been
  // missed.
  if ((__u64)outgoing != state->task) switch_to_current();
  state->task = (__u64)incoming;
  const struct cgroup* cgroup = perf_cgroup_of(incoming);
  // A switch within one cgroup needs no charge, except in the root cgroup. The root has the idle
  // task, so its intervals could be long, and after a missed switch the whole interval would be
  // charged to another cgroup.
  if ((__u64)cgroup == state->cgroup && state->cgroup_id != ROOT_CGROUP_ID) return;
  charge_interval(state, cpu, incoming->se.cfs_rq->rq->nr_switches, 1);
  state->cgroup = (__u64)cgroup;
  state->cgroup_id = cgroup->kn->id;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, _Bool preempt, struct task_struct* outgoing, struct task_struct* incoming) {
  count_switch(outgoing, incoming);
  return run_next_on_switch(ctx);
}

// Moving a task between cgroups causes no context switch. The moved task is often the current one.
SEC("raw_tp/cgroup_attach_task")
int BPF_PROG(on_move) {
  if (!counting_cpu(bpf_get_smp_processor_id())) return 0;
  charge_current();
  return switch_to_current();
}

// Takes the first reading of the event at an index that was unused.
GLOBAL start_event(__u64 index) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct counters_cpu* state = state_of(cpu);
  if (!state || index >= COUNTERS_MAX_EVENTS) return 0;
  const __u8 source = next_plan.sources[index];
  const __u32 key = cpu * COUNTERS_MAX_EVENTS + index;
  struct bpf_perf_event_value now = {};
  if (source == COUNTERS_DIRECT_READ) {
    // The `events` map holds a reference to the perf_event, so the saved address stays valid. User
    // space stops the program from reading this index before it deletes the map entry.
    const struct bpf_array* array = (void*)address_of(&events);
    const struct bpf_event_entry* entry = (void*)word_at(array->pptrs, key);
    state->events[index].address = (__u64)BPF_CORE_READ(entry, event);
    now.counter = count_in_place(state->events[index].address, 0);
  } else if (calls_helpers && source >= COUNTERS_LEADER) {
    bpf_perf_event_read_value(&events, key, &now, sizeof now);
  }
  state->events[index].value = now.counter;
  state->events[index].enabled = now.enabled;
  state->events[index].running = now.running;
  return 0;
}

// Whether the task on a CPU has been moved to another cgroup since it was switched in.
static __always_inline int check_move(__u32 cpu) {
  const struct counters_cpu* state = state_of(cpu);
  return state && state->cgroup_id && (__u64)perf_cgroup_at(state->task) != state->cgroup;
}

// User space runs this program with a counters_command. COUNTERS_FLUSH runs on the CPU to be
// flushed, so a flush changes a CPU's state only between that CPU's context switches.
SEC("raw_tp")
int BPF_PROG(control, __u64 command, __u64 cpu) {
  if (command == COUNTERS_CHECK_MOVE) return PROGRAM_HAS_RUN | check_move(cpu);
  struct counters_cpu* state = state_of(bpf_get_smp_processor_id());
  const struct task_struct* task = (void*)bpf_get_current_task();
  if (!state) return 0;
  if (state->cgroup_id && state->program) {
    charge_current();
  } else {
    state->charged_at = bpf_ktime_get_ns();
    state->switches = BPF_CORE_READ(task, se.cfs_rq, rq, nr_switches);
  }
  for (__u32 i = 0; i < COUNTERS_MAX_EVENTS && i < event_count; ++i) {
    if (state->plan.sources[i] != next_plan.sources[i]) start_event(i);
  }
  state->plan = next_plan;
  state->program = program_id;
  switch_to_current();
  if (!next_plan.is_counting) state->cgroup_id = 0;
  return PROGRAM_HAS_RUN;
}
