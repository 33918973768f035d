#pragma once

#include <list>
#include <span>
#include <unordered_map>
#include <vector>

#include "collectors/tree/final_counts.h"

namespace cgmeter {

/// Keeps the cgroups' counters from falling or leaping. To Prometheus, cgroups with the same labels
/// are one series: a container that is started again, or each run of a systemd timer's service.
///
/// - A new cgroup continues from its predecessor's totals.
/// - So does a renamed one, without the counts that it brought along.
/// - Where a restart changes a container's labels, only Family::spans_restarts goes on.
/// - Where the kernel's count falls, the series stays level for that interval.
class Continuity final : public CgroupObserver {
 public:
  /// How long totals wait for a successor. The shipped rules look back as far.
  static constexpr std::chrono::hours kWaitingTime{1};

  /// Must be told to forget() a cgroup before `final_counts` is. Past `max_waiting_bytes`, the
  /// totals that have waited longest are dropped.
  Continuity(const CgroupTree& tree, const FinalCounts& final_counts, size_t max_waiting_bytes)
      : tree_(tree), final_counts_(final_counts), max_waiting_bytes_(max_waiting_bytes) {}

  /// Which series a reading would have if they still existed. The others may be left to a slower
  /// scrape, and must not start anew.
  enum class Coverage { none, network, all };

  /// Turns the kernel's counts into the values to serve. `cgroups` are the reading's subjects.
  void apply(Reading& reading, std::span<const Cgroup* const> cgroups, Coverage coverage);

  void forget(const Cgroup& cgroup) override;

 private:
  static constexpr uint64_t kUnknownCount = UINT64_MAX;

  struct Series {
    size_t key = 0;      // a hash of its family and its own labels
    uint64_t count = 0;  // the kernel's, when it was last read
    uint64_t served = 0;
    uint32_t read_at = 0;  // seconds on the monotonic clock
    bool of_network = false;
    bool spans_restarts = false;
  };
  /// One cgroup's series, in the order in which readings have them.
  struct History {
    size_t labels = 0;          // a hash of the cgroup's
    size_t lasting_labels = 0;  // and of those that a restart doesn't change
    uint32_t old_directories = 0;
    std::vector<Series> series;
    size_t next = 0;  // where find() looks first
    Clock::time_point waiting_since;

    Series& find(size_t key);
    void drop_absent(uint32_t now, Coverage coverage);
    size_t bytes() const;
  };

  /// Returns the value to serve for a count.
  static uint64_t carry_on(History& history, const Family& family, size_t key, uint64_t count,
                           uint32_t now);
  History& history_of(const Cgroup& cgroup, uint32_t now);
  void inherit(History& heir, uint32_t now);
  void drop_waiting(std::list<History>::iterator history);
  void trim_waiting();

  const CgroupTree& tree_;
  const FinalCounts& final_counts_;
  size_t max_waiting_bytes_;
  std::unordered_map<const Cgroup*, History> histories_;
  std::list<History> waiting_;                                                  // the oldest first
  std::unordered_map<size_t, std::list<History>::iterator> waiting_by_labels_;  // the lasting ones
  size_t waiting_bytes_ = 0;
};

}  // namespace cgmeter
