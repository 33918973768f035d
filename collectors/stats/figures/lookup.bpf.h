// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Finds a cgroup by its ID without a lock or a kfunc, on v1 too. The kernel frees a cgroup only
// after an RCU grace period, so the result stays valid until the program returns.
#pragma once

#include "collectors/stats/figures/controllers.bpf.h"
#include "collectors/stats/figures/figure_sets.h"

// Caches the address of each hierarchy's kernfs_root, and the idr_base of its ino_idr. The
// addresses stay valid because user space keeps the hierarchies mounted.
static struct { __u64 address, base; } roots[HIERARCHY_IDS];

// The lower 32 bits of a cgroup ID are the index of the cgroup's kernfs node in the hierarchy's
// ino_idr, a radix tree that this function walks. Returns null if the cgroup has been removed.
static __always_inline const struct cgroup* find_cgroup(__u64 hierarchy, __u64 id) {
  enum { TAG_BITS = 3, NODE_TAG = 2, MAX_HEIGHT = 8 };
  if (hierarchy >= HIERARCHY_IDS) return 0;
  const struct kernfs_root* root = (void*)roots[hierarchy].address;
  if (!root) {
    const struct task_struct* task = (void*)bpf_get_current_task();
    // Any cgroup leads to the hierarchy's root.
    const struct cgroup* own = cgroup_in(BPF_CORE_READ(task, cgroups), hierarchy);
    root = BPF_CORE_READ(own, root, kf_root);
    roots[hierarchy].address = (__u64)root;
    roots[hierarchy].base = BPF_CORE_READ(root, ino_idr.idr_base);
  }
  const __u64 index = (__u32)id - roots[hierarchy].base;
  __u64 entry = (__u64)BPF_CORE_READ(root, ino_idr.idr_rt.xa_head);
  for (int level = 0; level < MAX_HEIGHT && (entry & TAG_BITS) == NODE_TAG; ++level) {
    const struct xa_node* node = (void*)(entry - NODE_TAG);
    const __u64 slots = bpf_core_field_size(node->slots) / sizeof(__u64);
    entry = word_at(node->slots, index >> BPF_CORE_READ(node, shift) & (slots - 1));
  }
  const struct kernfs_node* directory = (void*)entry;
  const struct cgroup* cgroup = BPF_CORE_READ(directory, priv);
  const _Bool is_it = BPF_CORE_READ(directory, id) == id && BPF_CORE_READ(cgroup, kn) == directory;
  return is_it && BPF_CORE_READ(cgroup, self.flags) & CSS_VISIBLE ? cgroup : 0;
}
