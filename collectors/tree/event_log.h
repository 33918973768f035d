#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <string>
#include <vector>

#include "collectors/tree/observers.h"
#include "collectors/tree/selector.h"

namespace cgmeter {

struct CgroupEvent {
  enum Type { creation, deletion, oom_kill };

  Type type;
  SubjectKind kind;
  std::chrono::system_clock::time_point time;
  std::string id;
};

/// The latest creations, removals and OOM kills of selected cgroups. Each event type has its own
/// queue, so a burst of creations and removals can't evict an OOM kill.
class EventLog final : public CgroupObserver {
 public:
  static constexpr size_t kMaxEvents = 1024;

  explicit EventLog(size_t max_bytes) : max_queue_bytes_(max_bytes / queues_.size()) {}

  void added(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void killed(const Cgroup& cgroup, uint64_t kills) override;

  /// Oldest first.
  std::vector<CgroupEvent> list(const Selector& selector) const;

 private:
  struct Queue {
    std::deque<CgroupEvent> events;
    size_t bytes = 0;
  };

  void record(CgroupEvent::Type type, const Cgroup& cgroup,
              std::chrono::system_clock::time_point time);

  std::array<Queue, 3> queues_;  // by type
  size_t max_queue_bytes_;
};

}  // namespace cgmeter
