#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace cgmeter {

/// The workloads of `check --measure`. The unit of work is one round of a loop in loops.h, unless
/// the comment on an enumerator names another unit.
enum class Bench {
  additions,
  multiplications,
  random_branches,
  l1_hits,       ///< a dependent load in 4 KiB
  l2_hits,       ///< a dependent load in 128 KiB
  load_misses,   ///< a dependent load of a line that is in no cache
  store_misses,  ///< a store to such a line
  stream,        ///< a load of the next of many adjacent lines that are in no cache
  page_loads,    ///< a load from a page that is in no TLB, of a line that is cached
  page_stores,   ///< a store to such a page
  page_calls,    ///< a call to such a page
  single_x1,     ///< from here to `scalable`: one floating-point operation (loops::Arithmetic)
  single_x4,
  single_x8,
  single_x16,
  double_x1,
  double_x2,
  double_x4,
  double_x8,
  fused,
  scalable,
  page_faults,  ///< a minor fault
  sleeps,       ///< a context switch
  migrations,   ///< an arrival on the measuring CPU
};
inline constexpr int kBenchCount = static_cast<int>(Bench::migrations) + 1;

/// For messages, such as "random branches".
std::string_view bench_name(Bench bench);

/// A workload that is ready to run on the calling thread, for a few milliseconds at a time.
class Microbenchmark {
 public:
  Microbenchmark() = default;
  Microbenchmark(const Microbenchmark&) = delete;
  Microbenchmark& operator=(const Microbenchmark&) = delete;
  virtual ~Microbenchmark() = default;

  /// Setup that must be done before each run(), and must not be counted.
  virtual void prepare() {}
  /// Returns the units of work done.
  virtual uint64_t run() = 0;
};

/// What a workload may use.
struct BenchResources {
  int cpu = 0;                   ///< the CPU to which the calling thread is pinned
  std::optional<int> other_cpu;  ///< a second CPU, for the `migrations` workload
  std::optional<uint64_t> room;  ///< bytes left below the memory limit, if there is a limit
};

/// Null if this host has no such instruction, or no second CPU. Throws Failure.
std::unique_ptr<Microbenchmark> make_microbenchmark(Bench bench, const BenchResources& resources);

}  // namespace cgmeter
