// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Books what each CPU's counters have counted to the cgroup that had the CPU.
#include <linux/bpf.h>
// After the kernel's types.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collectors/perf/book_shared.h"

// Only a GPL-compatible program may read perf events.
char program_license[] SEC("license") = "Dual BSD/GPL";

// The fields that are used, by name. libbpf finds their offsets in the running kernel's BTF.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
  __u64 id;
};
struct cgroup {
  int level;
  struct kernfs_node* kn;
  struct cgroup* ancestors[1];
};
struct cgroup___before_6_1 {
  __u64 ancestor_ids[1];
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
};
struct task_struct {
  struct css_set* cgroups;
};
#pragma clang attribute pop
enum cgroup_subsys_id { perf_event_cgrp_id };

const volatile __u32 event_count = 1;  // set before loading

// User space sets the sizes that are 1 here.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);  // at cpu * event_count + event
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
  __uint(max_entries, 1);
} events SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // by CPU
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct book_cpu));
  __uint(max_entries, 1);
} cpus SEC(".maps");

// There are two sides. CPUs book to one while user space empties the other, so no entry is ever
// read half written or deleted in use, and no entry outlives a read.
struct bookings_map {
  __uint(type, BPF_MAP_TYPE_HASH);  // event_count differences for each cgroup and CPU
  __uint(key_size, sizeof(struct book_key));
  __uint(value_size, 1);
  __uint(max_entries, 1);
} bookings0 SEC(".maps"), bookings1 SEC(".maps");

struct lineages_map {
  __uint(type, BPF_MAP_TYPE_HASH);  // by cgroup ID
  __uint(key_size, sizeof(__u64));
  __uint(value_size, sizeof(struct book_lineage));
  __uint(max_entries, 1);
} lineages0 SEC(".maps"), lineages1 SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // what a new entry starts with; too large for the stack
  __uint(key_size, sizeof(__u32));
  __uint(value_size, BOOK_MAX_EVENTS * sizeof(struct book_count));
  __uint(max_entries, 1);
} zeros SEC(".maps");

static __always_inline struct book_cpu* this_cpu(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline struct cgroup* cgroup_of(struct task_struct* task) {
  const __u32 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  struct cgroup_subsys_state** states = task->cgroups->subsys;
  return states[controller]->cgroup;
}

static __always_inline void hand_over(struct book_cpu* state, struct task_struct* task) {
  struct cgroup* cgroup = cgroup_of(task);
  state->task = (__u64)task;
  state->owner = (__u64)cgroup;
  state->owner_id = cgroup->kn->id;
}

// Records the owner's ancestors now: it may be gone before user space has ever seen it.
static __always_inline int record_lineage(const struct book_cpu* state, void* lineages) {
  struct cgroup* owner = (struct cgroup*)state->owner;
  struct book_lineage lineage = {};
  const int level = BPF_CORE_READ(owner, level);
  for (int i = 0; i < BOOK_MAX_LEVELS && i < level; ++i) {
    if (bpf_core_field_exists(owner->ancestors)) {
      struct cgroup** ancestors = owner->ancestors;
      struct cgroup* ancestor = 0;
      bpf_probe_read_kernel(&ancestor, sizeof ancestor, ancestors + i);
      lineage.ancestors[i] = BPF_CORE_READ(ancestor, kn, id);
    } else {
      __u64* ids = ((struct cgroup___before_6_1*)owner)->ancestor_ids;
      bpf_probe_read_kernel(&lineage.ancestors[i], sizeof(__u64), ids + i);
    }
  }
  bpf_map_update_elem(lineages, &state->owner_id, &lineage, BPF_NOEXIST);
  return bpf_map_lookup_elem(lineages, &state->owner_id) != 0;
}

// Null if the maps are full.
static __always_inline struct book_count* find_entry(const struct book_cpu* state, __u32 cpu,
                                                     void* bookings, void* lineages) {
  const struct book_key key = {state->owner_id, cpu};
  struct book_count* entry = bpf_map_lookup_elem(bookings, &key);
  if (entry) return entry;

  const __u32 first = 0;
  const void* empty = bpf_map_lookup_elem(&zeros, &first);
  if (!empty) return 0;
  if (!bpf_map_lookup_elem(lineages, &state->owner_id) && !record_lineage(state, lineages))
    return 0;
  bpf_map_update_elem(bookings, &key, empty, BPF_NOEXIST);
  return bpf_map_lookup_elem(bookings, &key);
}

static __always_inline void add_differences(struct book_cpu* state, __u32 cpu,
                                            struct book_count* entry) {
  for (__u32 i = 0; i < BOOK_MAX_EVENTS && i < event_count; ++i) {
    struct bpf_perf_event_value now;
    if (bpf_perf_event_read_value(&events, cpu * event_count + i, &now, sizeof now)) continue;
    struct book_count* last = &state->last[i];
    entry[i].value += now.counter - last->value;
    entry[i].enabled += now.enabled - last->enabled;
    entry[i].running += now.running - last->running;
    *last = (struct book_count){now.counter, now.enabled, now.running};
  }
}

// Books the interval that ends here to the cgroup that was switched in at its start. That is the
// running task's, unless the task has been moved meanwhile: a process that joins a container must
// not bring along all that the CPU did since its last switch.
static __always_inline void book(struct book_cpu* state) {
  const __u32 cpu = bpf_get_smp_processor_id();
  // Some kernels run no BPF program for certain tasks, and so the switch to this one went unseen.
  struct task_struct* running = bpf_get_current_task_btf();
  if ((__u64)running != state->task) hand_over(state, running);
  struct book_count* entry = state->side ? find_entry(state, cpu, &bookings1, &lineages1)
                                         : find_entry(state, cpu, &bookings0, &lineages0);
  if (entry) {
    add_differences(state, cpu, entry);
  } else {
    add_differences(state, cpu, state->spilled);
    ++state->spills;
  }
}

// PERF_COUNT_SW_CGROUP_SWITCHES would spare the switches within a cgroup these few loads. But it
// doesn't name the incoming task, so a task that was moved could not be told from a switch that
// went unseen, and whole time slices would go to the wrong cgroup.
SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  struct book_cpu* state = this_cpu();
  if (!state || !state->owner_id) return 0;
  struct task_struct* incoming = (struct task_struct*)arguments[2];
  struct cgroup* cgroup = cgroup_of(incoming);
  // The root has the idle task, so its intervals are kept short: after an unseen switch they would
  // go to another cgroup.
  if ((__u64)cgroup == state->owner && arguments[1] == state->task && cgroup->level > 0) {
    state->task = (__u64)incoming;
    return 0;
  }
  book(state);
  hand_over(state, incoming);
  return 0;
}

// A task has been moved between cgroups, which is no switch. Often it is the one that runs here.
SEC("raw_tp/cgroup_attach_task")
int on_move(void* context) {
  struct book_cpu* state = this_cpu();
  if (!state || !state->owner_id) return 0;
  book(state);
  hand_over(state, bpf_get_current_task_btf());
  return 0;
}

// User space runs this on a CPU, with a book_command and the side for what follows. So a CPU's
// state is only ever changed on that CPU, between switches.
SEC("raw_tp")
int obey(struct bpf_raw_tracepoint_args* context) {
  struct book_cpu* state = this_cpu();
  if (!state) return 0;
  const __u64 command = context->args[0];
  if (command == BOOK_START) {
    add_differences(state, bpf_get_smp_processor_id(), state->spilled);  // sets `last`
    for (__u32 i = 0; i < BOOK_MAX_EVENTS && i < event_count; ++i) {
      state->spilled[i] = (struct book_count){};
    }
  } else if (command == BOOK_FLUSH && state->owner_id) {
    book(state);
  } else {
    state->owner_id = 0;
    return BOOK_OBEYED | state->spills;
  }
  hand_over(state, bpf_get_current_task_btf());
  state->side = context->args[1];
  return BOOK_OBEYED | state->spills;
}
