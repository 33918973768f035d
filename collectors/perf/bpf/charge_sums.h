#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "collectors/perf/bpf/bpf_counters.h"

namespace cgmeter {

/// Adds up the charges of one buffer, from the map and from each CPU's cache, for each cgroup and
/// class of CPUs. A charge is an array of words, as counters_word describes.
class ChargeSums {
 public:
  explicit ChargeSums(const BpfLoadParams& shape) : shape_(shape) {}

  void add_entry(const counters_key& key, std::span<const uint64_t> charge);
  void add_cache(uint32_t cpu_class, std::span<const uint64_t> cache);
  /// Calls `take` for each cgroup and class that has counts. An ancestor without counts of its own
  /// gets no call, and appears only in its descendants' Charge::cgroup_ids.
  void for_each(const std::function<void(const BpfCounters::Charge&)>& take) const;

 private:
  void add(const counters_key& key, std::span<const uint64_t> charge);

  BpfLoadParams shape_;
  std::unordered_map<uint64_t, uint64_t> parents_;  // by cgroup ID
  // By class and then by cgroup ID: where the sum begins in words_.
  std::unordered_map<uint64_t, std::unordered_map<uint64_t, size_t>> offsets_;
  std::vector<uint64_t> words_;
};

}  // namespace cgmeter
