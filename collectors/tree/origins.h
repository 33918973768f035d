#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <unordered_map>

#include "base/event_loop.h"
#include "collectors/tree/cgroup.h"

namespace cgmeter {

/// Knows when each cgroup's counters were zero. Prometheus puts a zero there, so a time after a
/// series' earlier samples would count its whole total again. A cgroup may continue the totals of
/// an earlier one at its path, and so takes over that one's time.
class Origins final : public CgroupObserver {
 public:
  /// Give it the same `max_bytes` as Continuity and Successions. Its entries are smaller than
  /// theirs, so it then remembers more paths than they keep totals for.
  explicit Origins(size_t max_bytes) : max_paths_(max_bytes / kPathBytes) {}

  Origin of(const Cgroup& cgroup) const;

  void added(const Cgroup& cgroup) override;
  void removed(const Cgroup& cgroup) override;
  void forget(const Cgroup& cgroup) override;

 private:
  static constexpr size_t kPathBytes = 128;

  struct Past {
    Origin origin;
    uint64_t removal = 0;  // its number
    uint64_t instance = 0;
    std::optional<Clock::time_point> forgotten_at;
  };

  size_t max_paths_;
  std::unordered_map<const Cgroup*, Origin> inherited_;
  std::unordered_map<size_t, Past> past_;  // by a hash of the path
  std::deque<size_t> order_;               // those hashes, for the latest removals
  uint64_t removals_ = 0;
};

}  // namespace cgmeter
