// The maps' layouts, for both counters.bpf.c and its loader.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
// Twice kMaxEvents, so that a reload can open a whole new set of events before closing the old.
enum { COUNTERS_MAX_EVENTS = 128 };

// The first argument of the control program.
enum counters_command {
  COUNTERS_FLUSH,       // further arguments: the buffer to use, `active` and `followers`
  COUNTERS_CHECK_MOVE,  // further argument: the CPU to check
};

struct counters_count {
  __u64 value, enabled, running;
};

struct counters_key {
  __u64 cgroup_id;
  __u64 cpu;
};

// How many entries have been added to one buffer since it was drained.
struct counters_fill {
  __u32 charges, ancestries;
};

struct counters_cpu {
  __u64 task;       // the address of the task that was last seen switching in
  __u64 cgroup;     // the address of the cgroup that is running
  __u64 cgroup_id;  // 0 while the CPU is not counting
  __u32 buffer;
  __u32 overflows;                         // charges that found the maps full
  __u64 program;                           // the program_id of the program that counts here
  __u64 active[COUNTERS_MAX_EVENTS / 64];  // a bit for each event that is read
  // A bit for each event that reuses the times of the event at the previous index.
  __u64 followers[COUNTERS_MAX_EVENTS / 64];
  struct counters_count last[COUNTERS_MAX_EVENTS];
  struct counters_count overflowed[COUNTERS_MAX_EVENTS];  // the sum of the overflowed charges
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
