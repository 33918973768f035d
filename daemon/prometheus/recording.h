#pragma once

#include <map>
#include <set>

#include "daemon/prometheus/totals.h"
#include "metrics/reading.h"

namespace cgmeter {

/// The labels that tell which node a series is of, and which target served it.
inline constexpr std::string_view kTargetLabels = "cluster, node, job, instance";
/// The labels that tell a cgroup's series in one family apart, as far as verdicts need that.
inline constexpr auto kSeriesLabels =
    std::to_array<std::string_view>({"cause", "cpu", "device", "limit", "neighbor", "neighbor_id"});

/// A series of a cgroup, from all of its sources.
struct RecordedFigure {
  const Family* family;
  LabelSet labels;
  bool is_daemons = false;  ///< some source is a daemon's, and not the kubelet's
  std::vector<CounterSource> sources;
  GridValues values;  ///< a counter's merged_total(), or a gauge's largest value
};

struct RecordedCgroup {
  std::shared_ptr<const Identity> identity;
  bool is_workload = false;
  std::vector<bool> is_served;  ///< at each point; only known of the workloads that were asked for
  /// When the kernel's counters were last read, which the kubelet does at moments of its own. Empty
  /// if that is not known.
  GridValues sampled_at;
  std::map<std::pair<const Family*, std::string>, RecordedFigure> figures;  ///< by LabelSet::key()

  bool is_served_at(size_t point) const { return point < is_served.size() && is_served[point]; }
};

struct RecordedNode {
  std::string name;
  HostFacts host;  ///< page_bytes is 0 if the daemon didn't tell
  /// The time of the latest scrape, in seconds since 1970. Empty if only the kubelet was scraped.
  GridValues scraped_at;
  bool measures_blocking = false;
  bool has_all_cgroups = false;
  std::set<std::string> instances;
  std::map<std::string, RecordedCgroup, std::less<>> cgroups;  ///< by path

  WallTime time_of_scrape(size_t point) const {
    return WallTime(std::chrono::milliseconds(std::llround(scraped_at[point] * 1000)));
  }
};

/// What Prometheus has of some cgroups at the points of one TimeGrid, sorted by node. Pass the
/// results of the queries in the order of the methods.
class Recording {
 public:
  /// `scrapes` has the times of the daemons' scrapes, with the labels of kHostInfo if the daemon
  /// has that family, or with the label `collector` if it measures blocking.
  explicit Recording(const QueryResult& scrapes);

  /// Each series has a workload's labels.
  void add_workloads(const QueryResult& workloads);
  /// The times at which the daemons last served each workload.
  void add_lifetimes(const QueryResult& lifetimes);
  /// The times of the samples of each cgroup's CPU time.
  void add_sample_times(const QueryResult& times);
  /// What a series that appears counts from. For a culprit's series, that is its least value at
  /// each point. For another, it is the one total that a predecessor had before the first point.
  void add_first_values(const QueryResult& firsts);
  /// Series that are not of one of `families` are left out.
  void add_series(std::span<const Family* const> families, const QueryResult& all);

  std::map<std::string, RecordedNode>& nodes() { return nodes_; }
  const std::map<std::string, RecordedNode>& nodes() const { return nodes_; }
  /// Null if the series is of a node without a daemon.
  RecordedNode* node_of(const RecordedSeries& series);

 private:
  GridValues bases_of(const Family& family, const RecordedSeries& series, const RecordedNode& node,
                      const RecordedCgroup& cgroup) const;

  std::map<std::string, RecordedNode> nodes_;
  std::map<std::string, RecordedNode*> by_target_;
  std::map<std::string, GridValues> daemons_;  // the times of their scrapes, by target
  std::map<std::string, RecordedNode*, std::less<>> by_runtime_id_;  // of pods and containers
  std::map<std::string, std::vector<bool>> was_scraped_;             // by target, at each point
  std::map<std::string, GridValues> first_values_;                   // by family and labels
};

}  // namespace cgmeter
