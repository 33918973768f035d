#pragma once

#include <functional>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "collectors/tree/fair_queue.h"

namespace cgmeter {

/// Removed cgroups whose final counts are still served, so that a scrape sees a short job.
class Lingering {
 public:
  using Owner = std::unique_ptr<const Cgroup>;
  /// Past this many, the oldest in the largest subtree is evicted early.
  static constexpr size_t kCapacity = 4096;

  /// `on_evicted` receives each cgroup when it stops lingering.
  Lingering(EventLoop& loop, Clock::duration linger, std::function<void(Owner)> on_evicted);

  /// An unselected cgroup is evicted at once.
  void add(Owner cgroup);
  /// Evicts the cgroup with this id, if there is one.
  void evict(std::string_view id);
  /// The oldest first.
  std::vector<const Cgroup*> list();

 private:
  struct Entry {
    Owner cgroup;
    Clock::time_point until;
  };

  void expire();

  Clock::duration linger_;
  std::function<void(Owner)> on_evicted_;
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_id_;
  FairQueue fair_queue_{FairQueue::EvictFirst::oldest};
  Timer timer_;
};

}  // namespace cgmeter
