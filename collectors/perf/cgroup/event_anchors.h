#pragma once

#include <functional>
#include <map>
#include <set>

#include "collectors/perf/backend.h"

namespace cgmeter {

/// Closing a tracepoint's last event waits for RCU, some tens of milliseconds in which nothing else
/// gets done. The first and the last event of a tracepoint or a software counter also patch the
/// kernel's code, which interrupts isolated CPUs. So each keeps a disabled event while cgroups come
/// and go, and those that are no longer in use are closed minutes later, one at a time.
class EventAnchors {
 public:
  /// `in_use` lists the sites whose anchors must stay.
  EventAnchors(const BackendContext& context, std::function<Sites()> in_use);

  /// Call before opening the sites.
  void hold(const Sites& sites);
  /// Call after closing any.
  void release_later();

 private:
  using Key = std::pair<uint32_t, uint64_t>;  // type and config
  struct Anchor {
    Fd event;
    DescriptorPool::Lease lease;
  };

  template <typename Visit>
  void for_each_anchored(const Sites& sites, Visit&& visit) const;
  void release_one();

  const BackendContext& context_;
  std::function<Sites()> in_use_;
  std::map<Key, Anchor> anchors_;
  Timer timer_;
};

}  // namespace cgmeter
