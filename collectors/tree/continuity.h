#pragma once

#include <list>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "collectors/tree/tree.h"
#include "metrics/reading.h"

namespace cgmeter {

/// Keeps the cgroups' counters from falling or jumping. To Prometheus, cgroups with the same labels
/// are one series: a container that is started again, or each run of a systemd timer's service. A
/// series that started from 0 again and passed its old value by the next scrape would not even look
/// like a reset.
///
/// - A new cgroup continues from its predecessor's totals, and takes over their Origin. Totals and
///   Origin are stored and dropped together, so an old total never gets a new start time.
/// - A renamed cgroup continues too, without the counts that its directory brought along.
/// - Where a restart changes a container's labels, only Family::spans_restarts continues.
/// - Where the kernel's count falls, the series stays level for that interval.
class Continuity {
 public:
  /// How long totals wait for a successor. The shipped rules look back as far.
  static constexpr std::chrono::hours kWaitingTime{1};

  /// Hashes of a cgroup's labels, which identify its series after the Cgroup has been destroyed.
  struct Key {
    size_t labels = 0;
    size_t lasting_labels = 0;  ///< of Identity::across_restarts

    auto operator<=>(const Key&) const = default;
  };

  /// Past `max_waiting_bytes`, the totals that have waited longest are dropped.
  Continuity(const CgroupTree& tree, CgroupObservers& observers, size_t max_waiting_bytes)
      : tree_(tree), max_waiting_bytes_(max_waiting_bytes), living_(observers, Until::forgotten) {}

  /// Turns the collectors' counts into the values to serve, and sets each subject's Origin.
  /// `cgroups` are the reading's subjects.
  void apply(Reading& reading, std::span<const Cgroup* const> cgroups);
  /// Lets the totals of a cgroup that is about to be forgotten wait for a successor. `last` has the
  /// cgroup's final samples, which no reading may have had.
  void retire(const Cgroup& cgroup, Reading& last);

  /// For a cgroup that is being forgotten. Nothing if the cgroup can have no successor.
  std::optional<Key> key_for_successor(const Cgroup& cgroup) const;
  /// Adds the samples of Family::monotonic to the totals that a successor continues from. This may
  /// come after retire(), and more than once, since counts in a BPF map arrive late.
  void carry_over(const Key& key, const Reading& counts);

  /// For a reader that tells cgroups apart by instance.
  void carry_nothing() { max_waiting_bytes_ = 0; }

 private:
  static constexpr uint64_t kUnknownCount = UINT64_MAX;

  struct Series {
    size_t key = 0;        // a hash of the family and the sample's own labels
    uint64_t count = 0;    // the collector's, at the latest reading
    uint64_t served = 0;   // for Family::monotonic, only the predecessors' part
    uint32_t read_at = 0;  // seconds on the monotonic clock
    uint16_t family = 0;   // an index in families_
  };
  /// One cgroup's series, in the order in which readings have them.
  struct Totals {
    Key key;
    Origin origin;
    Origin origin_across_restarts;
    uint32_t old_directories = 0;
    bool has_predecessor = false;
    std::vector<Series> series;
    size_t next = 0;  // where find() looks first

    Series& find(size_t series_key, uint16_t family);
  };
  struct Waiting {
    Totals totals;
    std::string path;  // empty if the entry has only late counts
    Clock::time_point since = Clock::now();

    size_t bytes() const;
  };
  struct KnownFamily {
    const Family* family;
    uint32_t read_at = 0;  // of the latest reading that had the family
  };

  Totals& totals_of(const Cgroup& cgroup, uint32_t now);
  void continue_samples(Reading& reading, std::span<Totals* const> totals, uint32_t now);
  static uint64_t next_value(Series& series, const Family& family, uint64_t count, uint32_t now);
  void take_over_waiting(Totals& successor, uint32_t now);
  void drop_absent_series(Totals& totals) const;
  uint16_t index_of(const Family& family);
  void add_waiting(Waiting waiting);
  Waiting take_waiting(std::list<Waiting>::iterator waiting);
  void trim_waiting();

  const CgroupTree& tree_;
  size_t max_waiting_bytes_;
  std::vector<KnownFamily> families_;
  PerCgroup<Totals> living_;    // with the cgroups that linger
  std::list<Waiting> waiting_;  // the oldest first
  std::unordered_map<size_t, std::list<Waiting>::iterator> waiting_by_lasting_labels_;
  size_t waiting_bytes_ = 0;
};

}  // namespace cgmeter
