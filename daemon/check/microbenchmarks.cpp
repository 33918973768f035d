#include "daemon/check/microbenchmarks.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "collectors/kernel/affinity.h"
#include "daemon/check/loops.h"

namespace cgmeter {

std::string_view bench_name(Bench bench) {
  constexpr auto kNames = std::to_array<std::string_view>({"additions",
                                                           "multiplications",
                                                           "random branches",
                                                           "L1 hits",
                                                           "L2 hits",
                                                           "loads from memory",
                                                           "stores to memory",
                                                           "a stream from memory",
                                                           "loads from many pages",
                                                           "stores to many pages",
                                                           "calls to many pages",
                                                           "scalar floats",
                                                           "vectors of 4 floats",
                                                           "vectors of 8 floats",
                                                           "vectors of 16 floats",
                                                           "scalar doubles",
                                                           "vectors of 2 doubles",
                                                           "vectors of 4 doubles",
                                                           "vectors of 8 doubles",
                                                           "fused multiply-adds",
                                                           "SVE vectors",
                                                           "page faults",
                                                           "sleeps",
                                                           "migrations"});
  static_assert(kNames.size() == kBenchCount);
  return kNames.at(static_cast<size_t>(bench));
}

#if defined(__x86_64__) || defined(__aarch64__)

namespace {

constexpr size_t kKibibyte = 1024;
constexpr size_t kMebibyte = 1024 * kKibibyte;
constexpr size_t kLineBytes = 64;

size_t page_bytes() {
  return static_cast<size_t>(::sysconf(_SC_PAGESIZE));
}

/// Throws Failure unless `bytes`, plus 2 MiB, fit within the memory limit. Exceeding the limit
/// would cause an OOM kill, perhaps of the daemon in the same container.
void require_room(size_t bytes, const BenchResources& resources) {
  const size_t needed = bytes + 2 * kMebibyte;
  if (!resources.room || *resources.room >= needed) return;
  throw Failure({ENOMEM,
                 fmt::format("it needs {} MiB, and the memory limit leaves {}",
                             (needed + kMebibyte - 1) / kMebibyte, *resources.room / kMebibyte),
                 "Raise the memory limit, or run the check outside the container"});
}

/// Anonymous memory in pages of the base size.
class Mapping {
 public:
  explicit Mapping(size_t bytes, int protection = PROT_READ | PROT_WRITE)
      : bytes_(bytes),
        start_(::mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (start_ == MAP_FAILED) throw Failure(system_error(errno, "can't map memory"));
    ::madvise(start_, bytes_, MADV_NOHUGEPAGE);  // fails only on kernels that have no huge pages
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { ::munmap(start_, bytes_); }

  std::byte* data() const { return static_cast<std::byte*>(start_); }
  size_t size() const { return bytes_; }

 private:
  size_t bytes_;
  void* start_;
};

/// The multiples of `stride` below `bytes`, from the highest down, as the loops go backwards.
std::vector<uint32_t> strided_offsets(size_t bytes, size_t stride) {
  std::vector<uint32_t> offsets;
  for (; bytes >= stride; bytes -= stride) offsets.push_back(static_cast<uint32_t>(bytes - stride));
  return offsets;
}

/// A loop that needs no memory.
class RegisterLoop final : public Microbenchmark {
 public:
  RegisterLoop(void (*loop)(uint64_t), uint64_t rounds, uint64_t work_per_round = 1)
      : loop_(loop), rounds_(rounds), work_per_round_(work_per_round) {}

  uint64_t run() override {
    loop_(rounds_);
    return rounds_ * work_per_round_;
  }

 private:
  void (*loop_)(uint64_t);
  uint64_t rounds_;
  uint64_t work_per_round_;
};

/// One line in each `stride` bytes of a buffer, linked in a random cycle for loops::chase().
class LinkedLines {
 public:
  LinkedLines(size_t bytes, size_t stride)
      : memory_(bytes), offsets_(strided_offsets(bytes, stride)) {
    for (uint32_t& offset : offsets_) {  // spread the lines over the cache sets
      offset += static_cast<uint32_t>(random_() % (stride / kLineBytes) * kLineBytes);
    }
    relink();
  }

  void relink() {
    std::ranges::shuffle(offsets_, random_);
    uint32_t next = offsets_.back();
    for (const uint32_t offset : offsets_) {
      std::memcpy(memory_.data() + offset, &next, sizeof next);
      next = offset;
    }
  }

  std::byte* base() const { return memory_.data(); }
  const std::vector<uint32_t>& offsets() const { return offsets_; }

 private:
  Mapping memory_;
  std::vector<uint32_t> offsets_;
  std::minstd_rand random_;
};

class CacheHits final : public Microbenchmark {
 public:
  explicit CacheHits(size_t bytes) : lines_(bytes, kLineBytes) {}

  uint64_t run() override {
    constexpr uint64_t kRounds = 200'000;
    loops::chase(lines_.base(), 0, kRounds);
    return kRounds;
  }

 private:
  LinkedLines lines_;
};

/// A flush instruction evicts the lines, so the buffer need not be larger than the L3 cache. The
/// lines are too far apart for spatial prefetchers, and are reshuffled before each run to defeat
/// temporal prefetchers.
class CacheMisses final : public Microbenchmark {
 public:
  static constexpr size_t kBytes = 8 * kMebibyte;

  explicit CacheMisses(bool stores) : stores_(stores) {}

  void prepare() override {
    lines_.relink();
    loops::evict(lines_.base(), lines_.offsets());
  }

  uint64_t run() override {
    if (stores_) {
      loops::store(lines_.base(), lines_.offsets());
    } else {
      loops::chase(lines_.base(), lines_.offsets().front(), lines_.offsets().size());
    }
    return lines_.offsets().size();
  }

 private:
  bool stores_;
  LinkedLines lines_{kBytes, kKibibyte};
};

/// Most of these lines are fetched by the prefetchers.
class MemoryStream final : public Microbenchmark {
 public:
  static constexpr size_t kBytes = 2 * kMebibyte;

  // Writes to every page first. Unwritten pages would all map the kernel's shared zero page.
  MemoryStream() { loops::store(memory_.data(), offsets_); }

  void prepare() override { loops::evict(memory_.data(), offsets_); }

  uint64_t run() override {
    loops::load(memory_.data(), offsets_);
    return offsets_.size();
  }

 private:
  Mapping memory_{kBytes};
  std::vector<uint32_t> offsets_ = strided_offsets(kBytes, kLineBytes);
};

/// Visits twice as many pages as the largest TLBs hold. They are all mappings of one physical
/// page, so they take little memory, hit the caches, and can't share TLB entries.
class TlbMisses final : public Microbenchmark {
 public:
  static constexpr size_t kPages = 8192;
  static constexpr size_t kBytes = kPages * 512;  ///< what the kernel needs for the mappings
  using Loop = void (*)(std::byte*, std::span<const uint32_t>);

  TlbMisses(Loop loop, int protection) : loop_(loop) {
    const Fd page(::memfd_create("cgmeter-check", MFD_CLOEXEC));
    const std::span<const uint8_t> code = loops::return_instruction();
    if (!page || ::write(page.get(), code.data(), code.size()) < 0) {
      throw Failure(system_error(errno, "can't make a file in memory"));
    }
    for (const uint32_t offset : offsets_) {
      if (::mmap(pages_.data() + offset, page_bytes(), protection, MAP_SHARED | MAP_FIXED,
                 page.get(), 0) == MAP_FAILED) {
        throw Failure(system_error(errno, "can't map its pages"));
      }
    }
    std::ranges::shuffle(offsets_, std::minstd_rand());
  }

  uint64_t run() override {
    constexpr size_t kPasses = 2;
    for (size_t pass = 0; pass < kPasses; ++pass) loop_(pages_.data(), offsets_);
    return kPasses * kPages;
  }

 private:
  Loop loop_;
  Mapping pages_{kPages * page_bytes(), PROT_NONE};
  std::vector<uint32_t> offsets_ = strided_offsets(pages_.size(), page_bytes());
};

class PageFaults final : public Microbenchmark {
 public:
  static constexpr size_t kBytes = 4 * kMebibyte;

  void prepare() override { ::madvise(memory_.data(), memory_.size(), MADV_DONTNEED); }

  uint64_t run() override {
    loops::store(memory_.data(), offsets_);
    return offsets_.size();
  }

 private:
  Mapping memory_{kBytes};
  std::vector<uint32_t> offsets_ = strided_offsets(kBytes, page_bytes());
};

/// The unit of work is a context switch as getrusage() counts them, rather than a sleep, because
/// preemption switches the thread out too.
class Sleeps final : public Microbenchmark {
 public:
  uint64_t run() override {
    constexpr int kSleeps = 20;
    const uint64_t before = switches();
    for (int i = 0; i < kSleeps; ++i) {
      loops::multiply(20'000);  // so that most of the CPU time is not that of the switch itself
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return switches() - before;
  }

 private:
  static uint64_t switches() {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return static_cast<uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw);
  }
};

/// The kernel counts a migration on the CPU where the thread arrives.
class Migrations final : public Microbenchmark {
 public:
  Migrations(int home, int away) : home_(home), away_(away) {}

  uint64_t run() override {
    constexpr uint64_t kTrips = 10;
    for (uint64_t trip = 0; trip < kTrips; ++trip) {
      if (!set_thread_affinity({away_}) || !set_thread_affinity({home_})) {
        throw Failure(system_error(errno, "can't move to another CPU"));
      }
    }
    return kTrips;
  }

 private:
  int home_;
  int away_;
};

std::unique_ptr<Microbenchmark> make_float_loop(loops::Arithmetic arithmetic) {
  const auto loop = loops::float_loop(arithmetic);
  if (!loop) return nullptr;
  return std::make_unique<RegisterLoop>(loop->run, 20'000,
                                        loops::kOperationsPerRound * loop->flops_per_instruction);
}

template <typename Kind, typename... Arguments>
std::unique_ptr<Microbenchmark> make_if_room(const BenchResources& resources,
                                             Arguments... arguments) {
  require_room(Kind::kBytes, resources);
  return std::make_unique<Kind>(arguments...);
}

}  // namespace

std::unique_ptr<Microbenchmark> make_microbenchmark(Bench bench, const BenchResources& resources) {
  using loops::Arithmetic;
  switch (bench) {
    case Bench::additions:
      return std::make_unique<RegisterLoop>(loops::add, 500'000);
    case Bench::multiplications:
      return std::make_unique<RegisterLoop>(loops::multiply, 100'000);
    case Bench::random_branches:
      return std::make_unique<RegisterLoop>(loops::branch_at_random, 200'000);
    case Bench::l1_hits:
      return std::make_unique<CacheHits>(4 * kKibibyte);
    case Bench::l2_hits:
      return std::make_unique<CacheHits>(128 * kKibibyte);
    case Bench::load_misses:
    case Bench::store_misses:
      return make_if_room<CacheMisses>(resources, bench == Bench::store_misses);
    case Bench::stream:
      return make_if_room<MemoryStream>(resources);
    case Bench::page_loads:
      return make_if_room<TlbMisses>(resources, loops::load, PROT_READ);
    case Bench::page_stores:
      return make_if_room<TlbMisses>(resources, loops::store, PROT_READ | PROT_WRITE);
    case Bench::page_calls:
      return make_if_room<TlbMisses>(resources, loops::call, PROT_READ | PROT_EXEC);
    case Bench::single_x1:
      return make_float_loop(Arithmetic::single_x1);
    case Bench::single_x4:
      return make_float_loop(Arithmetic::single_x4);
    case Bench::single_x8:
      return make_float_loop(Arithmetic::single_x8);
    case Bench::single_x16:
      return make_float_loop(Arithmetic::single_x16);
    case Bench::double_x1:
      return make_float_loop(Arithmetic::double_x1);
    case Bench::double_x2:
      return make_float_loop(Arithmetic::double_x2);
    case Bench::double_x4:
      return make_float_loop(Arithmetic::double_x4);
    case Bench::double_x8:
      return make_float_loop(Arithmetic::double_x8);
    case Bench::fused:
      return make_float_loop(Arithmetic::fused);
    case Bench::scalable:
      return make_float_loop(Arithmetic::scalable);
    case Bench::page_faults:
      return make_if_room<PageFaults>(resources);
    case Bench::sleeps:
      return std::make_unique<Sleeps>();
    case Bench::migrations:
      if (resources.other_cpu)
        return std::make_unique<Migrations>(resources.cpu, *resources.other_cpu);
      break;
  }
  return nullptr;
}

#else

std::unique_ptr<Microbenchmark> make_microbenchmark(Bench /*bench*/,
                                                    const BenchResources& /*resources*/) {
  throw Failure({0, "it is written only for x86-64 and arm64"});
}

#endif

}  // namespace cgmeter
