#pragma once

#include <functional>
#include <map>
#include <set>

#include "collectors/perf/backend.h"

namespace cgmeter {

/// Closing a tracepoint's last event waits for RCU, some tens of milliseconds in which nothing else
/// gets done. So each tracepoint keeps a disabled event while cgroups come and go, and those that
/// are no longer in use are closed minutes later, one at a time.
class TracepointAnchors {
 public:
  /// `in_use` lists the sites that are open now.
  TracepointAnchors(const BackendContext& context, std::function<Sites()> in_use);

  /// Call before opening the sites.
  void hold(const Sites& sites);
  /// Call after closing any.
  void release_later();

 private:
  struct Anchor {
    Fd event;
    DescriptorPool::Lease lease;
  };

  void release_one();

  const BackendContext& context_;
  std::function<Sites()> in_use_;
  std::map<uint64_t, Anchor> anchors_;  // by the tracepoint's ID
  Timer timer_;
};

}  // namespace cgmeter
