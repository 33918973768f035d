#pragma once

#include <map>
#include <set>

#include "daemon/prometheus/totals.h"
#include "metrics/reading.h"

namespace cgmeter {

/// The target labels, which identify a series' node and the scrape target that exported the series.
inline constexpr std::string_view kTargetLabels = "cluster, node, job, instance";
/// The labels that distinguish one cgroup's series within a family. Only those that verdicts need
/// are listed.
inline constexpr auto kSeriesLabels =
    std::to_array<std::string_view>({"cause", "cpu", "device", "limit", "neighbor", "neighbor_id"});

/// One series of a cgroup, merged from all the scrape targets that export it.
struct MergedSeries {
  const Family* family;
  LabelSet labels;
  bool has_daemon_source = false;  ///< whether any source is a cgmeter daemon and not the kubelet
  std::vector<CounterSource> sources;
  GridValues values;  ///< a counter's merged_total(), or a gauge's largest value
};

struct RecordedCgroup {
  std::shared_ptr<const Identity> identity;
  bool is_workload = false;
  /// Whether the cgroup was being exported at each point. Known only for the workloads whose series
  /// were fetched.
  std::vector<bool> is_exported;
  /// At each point, when the kernel's counters had last been read, in seconds since 1970. The
  /// kubelet reads them on its own schedule, not when it is scraped. Empty if the times are not
  /// known.
  GridValues sampled_at;
  std::map<std::pair<const Family*, std::string>, MergedSeries> figures;  ///< by LabelSet::key()

  bool is_exported_at(size_t point) const {
    return point < is_exported.size() && is_exported[point];
  }
};

struct RecordedNode {
  std::string name;
  HostFacts host;  ///< page_bytes is 0 if Prometheus has no kHostInfo for the node
  /// At each point, the time of the latest scrape of the node's daemon, in seconds since 1970.
  /// Empty if only the kubelet was scraped.
  GridValues scraped_at;
  bool measures_blocking = false;
  bool has_all_cgroups = false;
  std::set<std::string> instances;
  std::map<std::string, RecordedCgroup, std::less<>> cgroups;  ///< by path

  WallTime time_of_scrape(size_t point) const {
    return WallTime(std::chrono::milliseconds(std::llround(scraped_at[point] * 1000)));
  }
};

/// The series that Prometheus has stored for some cgroups, at the points of one TimeGrid, grouped
/// by node. Call the add_*() methods in the order in which they are declared.
class Recording {
 public:
  /// The values of `scrapes` are the timestamps of the daemons' scrapes. A series has the labels of
  /// kHostInfo if the daemon exports that family. A series with the label `collector` shows that
  /// the daemon runs the blocking collector.
  explicit Recording(const QueryResult& scrapes);

  /// Adds a workload for each series, from the series' labels. The values are not used.
  void add_workloads(const QueryResult& workloads);
  /// The values are the timestamps of the latest scrapes in which a daemon exported each workload.
  void add_lifetimes(const QueryResult& lifetimes);
  /// The values are the timestamps of the samples of each cgroup's CPU usage counter.
  void add_sample_times(const QueryResult& times);
  /// Adds the values from which newly appearing series count. For a culprit's series, `firsts` has
  /// the series' minimum in the lookback window of each point. For any other series it has a single
  /// value: the last total that an earlier cgroup with the same labels had before the first point.
  void add_first_values(const QueryResult& firsts);
  /// Series that are not of one of `families` are left out.
  void add_series(std::span<const Family* const> families, const QueryResult& all);

  std::map<std::string, RecordedNode>& nodes() { return nodes_; }
  const std::map<std::string, RecordedNode>& nodes() const { return nodes_; }
  /// Returns null if the series can't be matched to a node whose daemon was scraped.
  RecordedNode* node_of(const RecordedSeries& series);

 private:
  bool has_container_labels(const RecordedSeries& series) const;
  GridValues bases_of(const Family& family, const RecordedSeries& series, const RecordedNode& node,
                      const RecordedCgroup& cgroup) const;

  std::map<std::string, RecordedNode> nodes_;
  std::map<std::string, RecordedNode*> by_target_;
  std::set<std::string> targets_with_containers_;  // whose series have the label `container`
  std::map<std::string, GridValues>
      scrape_times_by_target_;  // scrape timestamps, by daemon's target
  std::map<std::string, RecordedNode*, std::less<>> by_runtime_id_;  // of pods and containers
  std::map<std::string, std::vector<bool>> was_scraped_;             // by target, at each point
  std::map<std::string, GridValues> first_values_;                   // by family and labels
};

}  // namespace cgmeter
