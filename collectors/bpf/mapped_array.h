#pragma once

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>

#include "base/result.h"

namespace cgmeter {

/// Reads a number that BPF programs may be writing.
template <typename Number>
Number read_shared(Number& number) {
  return std::atomic_ref(number).load();
}

/// A BPF array map, mapped into this process with mmap(). Only the part that has been used is
/// mapped, since every mapped page counts as resident.
template <typename Value>
class MappedArray {
 public:
  explicit MappedArray(const bpf_map* map) : map_(map) {}
  MappedArray(const MappedArray&) = delete;
  MappedArray& operator=(const MappedArray&) = delete;
  ~MappedArray() { unmap(); }

  /// May remap the array, which invalidates references to the other values. Throws Failure.
  Value& operator[](size_t index) {
    if (index >= values_.size()) map_up_to(index);
    return values_[index];
  }

 private:
  void map_up_to(size_t index) {
    constexpr size_t kStep = 128;
    const size_t count = std::min<size_t>(index + kStep, ::bpf_map__max_entries(map_));
    void* address = ::mmap(nullptr, count * sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED,
                           ::bpf_map__fd(map_), 0);
    if (address == MAP_FAILED) throw Failure(system_error(errno, "can't map a BPF array"));
    unmap();
    values_ = {static_cast<Value*>(address), count};
  }
  void unmap() {
    if (!values_.empty()) ::munmap(values_.data(), values_.size_bytes());
  }

  const bpf_map* map_;
  std::span<Value> values_;
};

}  // namespace cgmeter
