// The maps' layouts, for both counters.bpf.c and its loader.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum { COUNTERS_MAX_EVENTS = 64 };

enum counters_command { COUNTERS_START, COUNTERS_FLUSH, COUNTERS_STOP };

#define COUNTERS_DONE 0x80000000U  // set in a command's result; the rest is `overflows`

struct counters_count {
  __u64 value, enabled, running;
};

struct counters_key {
  __u64 cgroup_id;
  __u64 cpu;
};

struct counters_cpu {
  __u64 task;       // the address of the task that was last seen switching in
  __u64 cgroup;     // the address of the cgroup that is running
  __u64 cgroup_id;  // 0 while the CPU is not counting
  __u32 buffer;
  __u32 overflows;  // charges that found the maps full
  struct counters_count last[COUNTERS_MAX_EVENTS];
  struct counters_count overflowed[COUNTERS_MAX_EVENTS];  // the sum of those charges
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
