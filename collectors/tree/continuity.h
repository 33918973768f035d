#pragma once

#include <list>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "collectors/tree/tree.h"
#include "metrics/reading.h"

namespace cgmeter {

/// Keeps the exported counters from falling or jumping. To Prometheus, successive cgroups with the
/// same labels are one series: for example a restarted container, or the runs of a systemd timer's
/// service. If such a series restarted from 0 and passed its old value before the next scrape,
/// Prometheus would not even detect a counter reset. The earlier of two such cgroups is called the
/// predecessor here, and the later the successor.
///
/// - A successor continues from its predecessor's totals, and takes over the predecessor's Origin.
///   The totals and the Origin are stored and dropped together, so an old total never gets a new
///   start time.
/// - A renamed cgroup also continues from the totals under its new labels. The counts that its
///   directory had before the rename are not added.
/// - If a restart changes a container's labels, only the families with Family::spans_restarts
///   continue.
/// - If the kernel's count falls between two readings, the exported value stays the same.
class Continuity {
 public:
  /// How long a removed cgroup's totals are kept for a successor. The Prometheus rules that ship
  /// with cgmeter look back equally far.
  static constexpr std::chrono::hours kWaitingTime{1};

  /// Hashes of a cgroup's labels, which identify its series after the Cgroup has been destroyed.
  struct Key {
    size_t labels = 0;
    size_t labels_across_restarts = 0;  ///< of Identity::across_restarts

    auto operator<=>(const Key&) const = default;
  };

  /// `max_waiting_bytes` limits the memory for the totals of removed cgroups. Beyond that limit,
  /// the oldest totals are dropped.
  Continuity(const CgroupTree& tree, CgroupObservers& observers, size_t max_waiting_bytes)
      : tree_(tree), max_waiting_bytes_(max_waiting_bytes), living_(observers, Until::forgotten) {}

  /// Replaces the collectors' raw counts in `reading` with the values to export, and sets each
  /// subject's Origin. `cgroups` are the reading's subjects, in the same order.
  void apply(Reading& reading, std::span<const Cgroup* const> cgroups);
  /// Stores the totals of a cgroup that is about to be forgotten, for a successor to continue.
  /// `last` has the cgroup's final samples, which may be newer than any reading.
  void retire(const Cgroup& cgroup, Reading& last);

  /// The key for carry_over(), for a cgroup that is being forgotten. Returns nullopt if the cgroup
  /// can have no successor.
  std::optional<Key> key_for_successor(const Cgroup& cgroup) const;
  /// Adds the samples of Family::monotonic to the totals that a successor continues from. This may
  /// come after retire(), and more than once, since counts in a BPF map arrive late.
  void carry_over(const Key& key, const Reading& counts);

  /// Whether the cgroup or a predecessor has counted anything in a family that spans restarts.
  bool has_total(const Cgroup& cgroup, const Family& family) const;

  /// Stops keeping totals for successors. For a reader that identifies cgroups by Cgroup::instance
  /// instead of by labels.
  void disable_carry_over() { max_waiting_bytes_ = 0; }

 private:
  static constexpr uint64_t kUnknownCount = UINT64_MAX;

  struct Series {
    size_t key = 0;       // a hash of the family and the sample's own labels
    uint64_t count = 0;   // the collector's raw count at the latest reading
    uint64_t served = 0;  // the exported value; for Family::monotonic, only the predecessors' share
    uint32_t read_at = 0;  // seconds on the monotonic clock
    uint16_t family = 0;   // an index in families_
  };
  /// One cgroup's series, in the order in which they appear in readings.
  struct Totals {
    Key key;
    Origin origin;
    Origin origin_across_restarts;
    uint32_t old_directories = 0;
    bool has_predecessor = false;
    std::vector<Series> series;
    size_t next = 0;  // where find() looks first

    /// Adds the series if it is missing. A caller that adds many distinct series passes the
    /// original size as `among_first`, or the searches would take quadratic time.
    Series& find(size_t series_key, uint16_t family, size_t among_first = SIZE_MAX);
  };
  struct Waiting {
    Totals totals;
    std::string path;  // empty if carry_over() made the entry, and not retire()
    Clock::time_point since = Clock::now();

    size_t bytes() const;
  };
  struct KnownFamily {
    const Family* family;
    uint32_t read_at = 0;  // the time of the latest reading that had the family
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
  PerCgroup<Totals> living_;    // includes removed cgroups until they are forgotten
  std::list<Waiting> waiting_;  // the oldest first
  std::unordered_map<size_t, std::list<Waiting>::iterator> waiting_by_labels_;  // across restarts
  size_t waiting_bytes_ = 0;
};

}  // namespace cgmeter
