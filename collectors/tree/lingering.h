#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/event_loop.h"
#include "collectors/tree/fair_queue.h"

namespace cgmeter {

/// Removed cgroups whose final counts are still served, so that a scrape sees a short job.
class Departed {
 public:
  /// Past this, the oldest in the largest subtree goes early.
  static constexpr size_t kMost = 4096;

  /// `forget` is called before a cgroup is destroyed.
  Departed(EventLoop& loop, Clock::duration linger, std::function<void(const Cgroup&)> forget);

  void add(std::unique_ptr<Cgroup> cgroup);
  /// The path is in use again, and two cgroups must not share their labels.
  void end_stay(std::string_view id);
  /// The oldest first.
  std::vector<Cgroup*> list();

 private:
  struct Stay {
    std::unique_ptr<Cgroup> cgroup;
    Clock::time_point until;
  };

  void expire();

  Clock::duration linger_;
  std::function<void(const Cgroup&)> forget_;
  std::list<Stay> stays_;
  std::unordered_map<std::string_view, std::list<Stay>::iterator> by_id_;
  FairQueue shares_{FairQueue::Yields::oldest};
  Timer timer_;
};

}  // namespace cgmeter
