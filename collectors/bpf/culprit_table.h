// A fixed-size table of the "culprits" of one workload, the "victim": the other workloads that have
// delayed the victim most. Valid C and C++. BPF programs write the table with add_blame(), and user
// space only reads it, so no reader changes what another reader finds.
//
// The table is a Space-Saving summary (a top-k sketch). Each entry has a total and two scores that
// decay: `recent` quickly and `long_term` slowly. A culprit that has no entry replaces the entry
// with the lowest long-term score, and inherits that score. So any culprit with 1/16 of the sum of
// the long-term scores keeps its entry. An entry's total counts only from the replacement on, and
// so is never too high.
//
// A tracing program can take no lock, and older kernels have no compare-and-swap. If two CPUs
// replace an entry at once, one amount goes to no culprit, or the culprit gets two entries.
#pragma once

#include "collectors/bpf/workload_key.h"

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum {
  CULPRITS = 16,
  SCORE_UNIT_BITS = 5,  // one point of a score is 32 units of add_blame()'s `amount`
  RECENT_HALF_LIFE_SECONDS = 1,
  LONG_TERM_HALF_LIFE_SECONDS = 32,
};

struct culprit_table {
  // The low WORKLOAD_ID_BITS of an entry are the culprit's workload ID, or 0 if the entry is
  // unused. The high bits are the culprit's total, which may wrap.
  __u64 entries[CULPRITS];
  // Each entry's scores: sums of the same amounts as in the total, but halved whenever
  // CLOCK_MONOTONIC passes a multiple of the score's half-life.
  __u32 recent[CULPRITS];
  __u32 long_term[CULPRITS];
  __u64 second;  // on CLOCK_MONOTONIC: the scores have been halved up to this time
};

// How many times a score is halved between the times `from` and `to`. All arguments are in seconds.
static inline __attribute__((always_inline)) __u64 halvings(__u64 from, __u64 to, __u64 half_life) {
  const __u64 count = to / half_life - from / half_life;
  return count < 32 ? count : 32;
}

static inline __attribute__((always_inline)) void decay_scores(struct culprit_table* table,
                                                               __u64 second) {
  const __u64 earlier = table->second;
  if (second <= earlier) return;
  table->second = second;
  const __u64 recent_shift = halvings(earlier, second, RECENT_HALF_LIFE_SECONDS);
  const __u64 long_term_shift = halvings(earlier, second, LONG_TERM_HALF_LIFE_SECONDS);
  for (int i = 0; i < CULPRITS; ++i) {
    const __u64 recent = table->recent[i];
    const __u64 long_term = table->long_term[i];
    table->recent[i] = (recent >> recent_shift) & 0xFFFFFFFF;
    table->long_term[i] = (long_term >> long_term_shift) & 0xFFFFFFFF;
  }
}

// `amount` is in a unit of the caller's choice, and must be below 2^35.
static inline __attribute__((always_inline)) void add_blame(struct culprit_table* table,
                                                            __u32 culprit, __u64 amount,
                                                            __u64 second) {
  const __u64 id_mask = (1 << WORKLOAD_ID_BITS) - 1;
  const __u32 saturated = 1U << 31;
  const __u32 score = ((amount + (1 << SCORE_UNIT_BITS) - 1) >> SCORE_UNIT_BITS) & 0x3FFFFFFF;
  decay_scores(table, second);
  __u32 lowest_score = ~0U;
  __u64 lowest = 0;
  for (__u64 i = 0; i < CULPRITS; ++i) {
    const __u64 at = (culprit + i) % CULPRITS;  // so that new culprits try different entries first
    const __u32 long_term = table->long_term[at];
    if ((table->entries[at] & id_mask) == culprit) {
      __sync_fetch_and_add(&table->entries[at], amount << WORKLOAD_ID_BITS);
      if (table->recent[at] < saturated) __sync_fetch_and_add(&table->recent[at], score);
      if (long_term < saturated) __sync_fetch_and_add(&table->long_term[at], score);
      return;
    }
    if (long_term >= lowest_score) continue;
    lowest_score = long_term;
    lowest = at;
  }
  table->entries[lowest % CULPRITS] = amount << WORKLOAD_ID_BITS | culprit;
  table->recent[lowest % CULPRITS] = score;
  table->long_term[lowest % CULPRITS] = lowest_score < saturated ? lowest_score + score : saturated;
}
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
