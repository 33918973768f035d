#include "base/descriptor_pool.h"

#include <sys/resource.h>

#include <algorithm>

namespace cgmeter {

std::optional<DescriptorPool::Lease> DescriptorPool::take_spare(size_t count) {
  if (count > capacity_ - used_) return std::nullopt;
  used_ += count;
  return Lease(this, count);
}

std::optional<DescriptorPool::Lease> DescriptorPool::take(size_t count) {
  if (count > capacity_ - used_ && flush_cache_) flush_cache_(used_ + count - capacity_);
  return take_spare(count);
}

DescriptorLimits raise_descriptor_limit() {
  rlimit limit{1024, 1024};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    const rlimit raised{limit.rlim_max, limit.rlim_max};
    if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  }
  // Descriptors kept out of the pool for the standard streams, the hierarchies' roots, inotify, the
  // listening socket, directory walks, and the BPF maps, programs and links, which take about 70.
  constexpr size_t kFixedReserve = 112;
  const size_t process = limit.rlim_cur;
  const size_t connections =
      std::clamp<size_t>(process / 8, DescriptorLimits::kMinConnections, 512);
  const size_t reserve = kFixedReserve + connections;
  return {process, connections, process > reserve ? process - reserve : 0};
}

}  // namespace cgmeter
