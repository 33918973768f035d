// Arrays of records that are found by a key, in a fixed amount of memory and without a lock. A key
// hashes to one set of a few records, and a new key replaces the oldest record of its set. Valid C
// and C++.
#pragma once

#include <linux/types.h>

// NOLINTBEGIN(modernize-*,cppcoreguidelines-*,readability-identifier-naming): this is C
enum { RECORDS_IN_SET = 4 };

// A number below 2 to the power of `bits`.
static inline __attribute__((always_inline)) __u32 hash_of(__u64 key, __u32 bits) {
  return (key * 0x9E3779B97F4A7C15ULL >> (64 - bits)) & 0xFFFFFFFF;
}

// For BPF programs: the record of `type` whose field `key` is `wanted`, or else the record that it
// would replace, which has the lowest `age` field. `map` is an array of 2^`bits` sets.
#define PLACE_IN_SET(map, bits, type, wanted, age)                      \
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
