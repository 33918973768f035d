#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace cgmeter {

/// Empties a hash map whose values are arrays of Value, calling `take` with each key and array.
/// Returns 0 or an errno.
template <typename Key, typename Value, typename Take>
int drain_map(const bpf_map* map, Take&& take) {
  constexpr uint32_t kBatch = 256;
  const size_t length = ::bpf_map__value_size(map) / sizeof(Value);
  std::vector<Key> keys(kBatch);
  std::vector<Value> values(kBatch * length);
  uint32_t position = 0;
  for (bool first = true;; first = false) {
    uint32_t count = kBatch;
    const int error =
        -::bpf_map_lookup_and_delete_batch(::bpf_map__fd(map), first ? nullptr : &position,
                                           &position, keys.data(), values.data(), &count, nullptr);
    if (error != 0 && error != ENOENT) return error;
    for (size_t i = 0; i < count; ++i) take(keys[i], std::span(values).subspan(i * length, length));
    if (error == ENOENT) return 0;
  }
}

/// The IDs of each cgroup's ancestors, from the root down.
using Ancestries = std::unordered_map<uint64_t, std::vector<uint64_t>>;

/// Empties a map that record_ancestry() has filled. Returns 0 or an errno.
inline int drain_ancestries(const bpf_map* map, Ancestries& ancestries) {
  return drain_map<uint64_t, uint64_t>(map, [&](uint64_t id, std::span<const uint64_t> ids) {
    ancestries[id].assign(ids.begin(), std::ranges::find(ids, 0U));
  });
}

}  // namespace cgmeter
