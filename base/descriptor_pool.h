#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

namespace cgmeter {

/// The budget for long-lived descriptors: the process limit, minus a reserve for connections and
/// briefly opened files. Only the event loop's thread may use it.
class DescriptorPool {
 public:
  /// Reserves descriptors until it is destroyed.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept
        : pool_(other.pool_), count_(std::exchange(other.count_, size_t{0})) {}
    Lease& operator=(Lease&& other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(count_, other.count_);
      return *this;
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      if (count_ > 0) pool_->used_ -= count_;
    }
    size_t count() const { return count_; }

   private:
    friend class DescriptorPool;
    Lease(DescriptorPool* pool, size_t count) : pool_(pool), count_(count) {}

    DescriptorPool* pool_ = nullptr;
    size_t count_ = 0;
  };

  explicit DescriptorPool(size_t capacity) : capacity_(capacity) {}
  DescriptorPool(const DescriptorPool&) = delete;
  DescriptorPool& operator=(const DescriptorPool&) = delete;

  /// Fails if too few descriptors are free. Used by the file cache.
  std::optional<Lease> take_spare(size_t count);
  /// Like take_spare(), but if too few descriptors are free, first asks the file cache to close
  /// enough files.
  std::optional<Lease> take(size_t count);
  void set_cache_flush(std::function<void(size_t)> flush) { flush_cache_ = std::move(flush); }

  size_t capacity() const { return capacity_; }

 private:
  size_t capacity_;
  size_t used_ = 0;
  std::function<void(size_t)> flush_cache_;
};

/// How the process's descriptor limit is divided.
struct DescriptorLimits {
  static constexpr size_t kMinConnections = 8;

  size_t process = 0;      ///< the soft RLIMIT_NOFILE
  size_t connections = 0;  ///< the most HTTP connections that may be open at once
  size_t pool = 0;         ///< the capacity of the DescriptorPool
};

/// Raises the soft RLIMIT_NOFILE to the hard limit, and divides the resulting limit.
DescriptorLimits raise_descriptor_limit();

}  // namespace cgmeter
