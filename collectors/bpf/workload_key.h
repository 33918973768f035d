// How BPF programs and user space name a workload. Valid C and C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
// A workload ID has an index into each program's array of accounts in its low bits. The bits above
// hold a generation from 1 to 255, which changes when the index is reused. So every ID is at least
// 1 << WORKLOAD_INDEX_BITS, and programs may give smaller numbers other meanings.
enum { WORKLOAD_INDEX_BITS = 16, WORKLOAD_ID_BITS = 24 };

struct workload_key {
  __u64 cgroup_id;
  __u64 hierarchy;  // a hierarchy_id
};
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
