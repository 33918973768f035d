#pragma once

#include <functional>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "base/faults.h"
#include "collectors/tree/fair_queue.h"

namespace cgmeter {

/// Keeps removed cgroups for the `linger` time, so that a scrape still gets the final counts of a
/// short job.
class Lingering {
 public:
  using Owner = std::unique_ptr<const Cgroup>;
  static constexpr size_t kCapacity = 4096;

  /// When there are more than kCapacity cgroups, or they take more than `max_bytes`, the oldest
  /// cgroup in the subtree with the most entries is evicted early. `on_evicted` takes ownership of
  /// each cgroup that is evicted, early or not.
  Lingering(EventLoop& loop, Faults& faults, Clock::duration linger, size_t max_bytes,
            std::function<void(Owner)> on_evicted);

  /// `bytes` is the memory needed to keep the cgroup. An unselected cgroup is evicted at once.
  void add(Owner cgroup, size_t bytes);
  /// Evicts the cgroup with this id, if there is one.
  void evict(std::string_view id);
  /// Evicts the expired cgroups and returns the rest, oldest first.
  std::vector<const Cgroup*> list();

 private:
  struct Entry {
    Owner cgroup;
    Clock::time_point until;
    size_t bytes;
    bool was_listed = false;
  };

  void expire();
  void evict_early();

  Faults& faults_;
  Clock::duration linger_;
  size_t max_bytes_;
  size_t bytes_ = 0;
  std::function<void(Owner)> on_evicted_;
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_id_;
  FairQueue fair_queue_{FairQueue::EvictFirst::oldest};
  Timer timer_;
};

}  // namespace cgmeter
