// How BPF programs and user space name a cgroup hierarchy. Valid C and C++.
#pragma once

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C
// A cgroup's ID is unique only within its hierarchy. A v1 hierarchy is named after the first
// controller in this list that it has.
enum hierarchy_id {
  IN_V2,
  IN_CPUACCT,
  IN_CPU,
  IN_MEMORY,
  IN_PIDS,
  IN_BLKIO,
  IN_PERF_EVENT,
  HIERARCHY_IDS
};
// NOLINTEND(modernize-*,readability-identifier-naming)
