// Set-associative tables, which find a record by its key in fixed memory and without a lock. A key
// hashes to one set of RECORDS_IN_SET records, and a new key replaces the oldest record of that
// set. Valid C and C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum { RECORDS_IN_SET = 4 };

// Hashes `key` to a number below 2^`bits`.
static inline __attribute__((always_inline)) __u32 hash_of(__u64 key, __u32 bits) {
  return (key * 0x9E3779B97F4A7C15ULL >> (64 - bits)) & 0xFFFFFFFF;
}

// For BPF programs: returns a pointer to the record whose `key` field equals `wanted`. If there is
// none, returns the record to replace: the one in the set with the lowest value in the field that
// `age` names. The caller must therefore check `key`. `map` is an array of 2^`bits` sets of `type`.
#define FIND_OR_OLDEST(map, bits, type, wanted, age)                    \
  ({                                                                    \
    const __u32 index = hash_of(wanted, bits);                          \
    __typeof__(type)* set = bpf_map_lookup_elem(&(map), &index);        \
    __typeof__(type)* place = set;                                      \
    _Pragma("unroll") for (int i = 0; set && i < RECORDS_IN_SET; ++i) { \
      if (set[i].key == (wanted)) {                                     \
        place = &set[i];                                                \
        break;                                                          \
      }                                                                 \
      if (set[i].age < place->age) place = &set[i];                     \
    }                                                                   \
    place;                                                              \
  })
// NOLINTEND(modernize-*,cppcoreguidelines-*,readability-identifier-naming)
