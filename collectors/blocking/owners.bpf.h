// SPDX-License-Identifier: Apache-2.0 OR BSD-2-Clause OR GPL-2.0-only
//
// Finds the workload that a page or a disk request belongs to.
#pragma once

#include "collectors/blocking/accounts.bpf.h"

// Set before loading: the hierarchy_id of each controller.
const volatile __u32 memory_hierarchy = IN_V2;
const volatile __u32 io_hierarchy = IN_V2;

// Stands in for the workload ID where there is no owner: for a page that is charged to no memcg,
// and for filesystem metadata.
enum { OF_NOBODY = IN_OTHER_CGROUP + 1 };

static __always_inline struct cached_workload* slot_for_owner(struct hook_state* state,
                                                              __u64 address) {
  __u64 index = hash_of(address, OWNER_BITS);
  barrier_var(index);  // or the compiler drops the bound, which older verifiers need
  return &state->owners[index % (1 << OWNER_BITS)];
}

static __always_inline const struct page* head_page_of(const struct page* page) {
  const struct page___since_7_1* newer = (void*)page;
  const __u64 info = bpf_core_field_exists(newer->compound_info)
                         ? BPF_CORE_READ(newer, compound_info)
                         : BPF_CORE_READ(page, compound_head);
  if (!(info & 1)) return page;
  // `info` is either the head page's address plus 1, or a mask that turns the tail page's address
  // into the head page's. A mask has all of its upper 32 bits set, and no struct page's address
  // does.
  return (void*)(~info >> 32 ? info - 1 : (__u64)page & info);
}

// `page` must not be a tail page.
static __always_inline __u64 memcg_data_of(const struct page* page) {
  const struct page___before_5_11* older = (void*)page;
  if (bpf_core_field_exists(page->memcg_data)) return BPF_CORE_READ(page, memcg_data);
  return bpf_core_field_exists(older->mem_cgroup) ? (__u64)BPF_CORE_READ(older, mem_cgroup) : 0;
}

static __always_inline int is_live_memcg(const struct cgroup_subsys_state* css) {
  return css && CSS_OF(BPF_CORE_READ(css, cgroup), memory_cgrp_id) == css;
}

// Returns the workload that a page with this memcg_data is charged to. memcg_data points to a
// mem_cgroup or, since Linux 7.1, to an obj_cgroup, and BTF doesn't show which. is_live_memcg()
// tells the two apart, because only a real memcg's css->cgroup points back to that css.
GLOBAL workload_of_memcg_data(__u64 data) {
  enum { FLAGS = 7 };  // the low bits of memcg_data, set only for the kernel's own pages
  const struct cgroup_subsys_state* css = (void*)data;
  const struct obj_cgroup* objects = (void*)data;
  if (!data || data & FLAGS) return OF_NOBODY;
  if (!is_live_memcg(css) && bpf_core_field_exists(objects->memcg))
    css = (void*)BPF_CORE_READ(objects, memcg);
  if (!is_live_memcg(css)) return OF_NOBODY;
  const __u32 found = workload_of_cgroup((__u64)BPF_CORE_READ(css, cgroup), memory_hierarchy);
  return is_workload_id(found) ? found : IN_OTHER_CGROUP;
}

static __always_inline __u32 owner_of_page(struct hook_state* state, const struct page* page) {
  const __u64 data = memcg_data_of(page);
  struct cached_workload* cached = slot_for_owner(state, data);
  return CACHED_WORKLOAD(cached, data, workload_of_memcg_data(data));
}

enum page_use { PAGE_ANONYMOUS, PAGE_OF_FILE, PAGE_OF_METADATA };

static __always_inline enum page_use use_of_page(const struct page* page) {
  enum { MAPPING_IS_ANONYMOUS = 1, S_IFMT = 0170000, S_IFREG = 0100000 };
  const struct address_space* mapping = BPF_CORE_READ(page, mapping);
  if ((__u64)mapping & MAPPING_IS_ANONYMOUS) return PAGE_ANONYMOUS;
  return (BPF_CORE_READ(mapping, host, i_mode) & S_IFMT) == S_IFREG ? PAGE_OF_FILE
                                                                    : PAGE_OF_METADATA;
}

static __always_inline const struct page* first_page_of(__u64 bio_address) {
  const struct bio* bio = (void*)bio_address;
  return head_page_of(BPF_CORE_READ(bio, bi_io_vec, bv_page));
}

// Returns the workload whose memcg is charged for the bio's first page. This is the fallback for a
// bio whose blkcg belongs to no workload, as with all writeback on cgroup v1, and all I/O of a
// workload without the io controller. Metadata gets OF_NOBODY, because a journal's pages are
// charged to whichever cgroup first touched them.
GLOBAL owner_of_first_page(__u64 bio_address) {
  struct hook_state* state = state_of_hook(HOOK_REQUEST);
  const struct page* page = first_page_of(bio_address);
  return state && page && use_of_page(page) != PAGE_OF_METADATA ? owner_of_page(state, page)
                                                                : OF_NOBODY;
}

GLOBAL workload_of_blkg(__u64 address) {
  const struct blkcg_gq* group = (void*)address;
  if (!bpf_core_field_exists(group->blkcg)) return IN_ROOT_CGROUP;
  return workload_of_cgroup((__u64)BPF_CORE_READ(group, blkcg, css.cgroup), io_hierarchy);
}
