// The ancestors of a cgroup, as BPF programs record them for user space. Valid C and C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*): this is C
enum { CGROUP_MAX_LEVELS = 33 };

struct cgroup_ancestry {
  __u64 ids[CGROUP_MAX_LEVELS];  // from the root down, then zeros
};
// NOLINTEND(modernize-*)
