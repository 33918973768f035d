// The maps' layouts, for both counters.bpf.c and its loader.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum {
  // Twice kMaxEvents, so that a reload can open a whole new set of events before closing the old.
  COUNTERS_MAX_EVENTS = 128,
  COUNTERS_MAX_LEVEL = 32,  // the deepest cgroup level that gets its descendants' counts
};

// The first argument of the control program.
enum counters_command {
  COUNTERS_FLUSH,       // charge the counts so far, then switch the CPU to `next_plan`
  COUNTERS_CHECK_MOVE,  // further argument: the CPU to check
};

// Where the count of the event at one index comes from. Only the last two sources call a perf
// helper, which takes several times as long as all the rest of a context switch's work.
enum counters_source {
  COUNTERS_UNUSED,
  COUNTERS_CLOCK,        // the charge's COUNTERS_ELAPSED
  COUNTERS_SCHEDULER,    // the charge's COUNTERS_SWITCHES
  COUNTERS_DIRECT_READ,  // perf_event.count, to which the kernel adds each software event at once
  COUNTERS_LEADER,       // bpf_perf_event_read_value(), with the event's times enabled and running
  COUNTERS_FOLLOWER,     // bpf_perf_event_read(), with the times of the event at the previous index
};

// What one CPU counts, and where the counts go.
struct counters_plan {
  __u32 buffer;
  // Two CPUs have the same class if, at every event index, their counts go to the same series. The
  // CPUs of a class share their entries in the map of charges.
  __u32 cpu_class;
  __u32 is_counting;
  __u8 sources[COUNTERS_MAX_EVENTS];
};

// A charge is what one cgroup has counted, as an array of 64-bit words.
enum counters_word {
  // In a CPU's cache: the cgroup's ID, or 0 if unused. In the map: the parent cgroup's ID.
  COUNTERS_ID,
  COUNTERS_ELAPSED,   // ns that the cgroup ran; also each software event's time running
  COUNTERS_SWITCHES,  // the increase of rq->nr_switches
  // The first of the events' values. If the program calls the perf helpers, the values are followed
  // by each event's time enabled, and then by each event's time running.
  COUNTERS_VALUES,
};

struct counters_key {
  __u64 cgroup_id;
  __u64 cpu_class;
};

// A CPU's cache, as an array of 64-bit words.
enum counters_cache_word {
  COUNTERS_INSERTIONS,  // entries that this CPU has added to the map of charges
  COUNTERS_OVERFLOWS,   // charges that found the map full
  COUNTERS_CHARGES,     // the charges follow, in the order of counters_place
};
enum counters_place {
  COUNTERS_OF_ROOT,        // never evicted, since every CPU would write the root's entry in the map
  COUNTERS_OVERFLOW_SLOT,  // the sum of the charges that found the map full
  COUNTERS_FIRST_CACHED,
};

struct counters_cpu {
  __u64 task;       // the address of the task that was last seen switching in
  __u64 cgroup;     // the address of the cgroup that is running
  __u64 cgroup_id;  // 0 while the CPU is not counting
  __u64 program;    // the program_id of the program that counts here; 0 after a stop
  // CLOCK_MONOTONIC and rq->nr_switches at the last charge.
  __u64 charged_at, switches;
  struct counters_plan plan;
  struct {
    __u64 value, enabled, running;  // at the last charge; the times only for COUNTERS_LEADER
    __u64 address;                  // of the perf_event, for COUNTERS_DIRECT_READ
  } events[COUNTERS_MAX_EVENTS];
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
