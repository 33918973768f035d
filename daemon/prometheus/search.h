#pragma once

#include "daemon/prometheus/recording.h"

namespace cgmeter {

/// Fetches the series that verdicts need from a Prometheus, with a fixed number of queries. It
/// lists the workloads, picks the workloads that lost the most time, and fetches their series and
/// the series of their culprits and ancestors. Every method that sends a query may throw Failure.
class Search {
 public:
  struct Workload {
    const RecordedNode* node;
    const Identity* identity;

    auto operator<=>(const Workload&) const = default;
  };

  /// Every query gets the label matchers in `scope`. `server` must outlive this object.
  Search(const RemoteServer& server, const TimeGrid& grid, std::vector<std::string> scope);

  /// All workloads that were exported at some time within the grid, except the pods' sandboxes.
  std::vector<Workload> workloads() const;
  /// Cuts `workloads` down to the `most` that seem worst off, and fetches their series. Returns how
  /// many of the removed workloads may have been held back.
  size_t fetch_worst(std::vector<Workload>& workloads, size_t most);
  /// Fetches the memory usage, memory limit events and disk traffic of every cgroup on these nodes.
  /// Suspects needs them to rank the likely causes of a stall.
  void fetch_neighbors(const std::set<const RecordedNode*>& nodes);

 private:
  using Ids = std::set<std::string>;

  std::string selector(std::span<const Family* const> families, const std::string& matcher) const;
  std::future<QueryResult> query_series(std::span<const Family* const> families,
                                        const std::string& matcher) const;
  /// `which` is "min" or "max".
  std::string extreme_of(std::string_view which, const Family& family, const std::string& matcher,
                         const std::string& range) const;
  QueryResult fetch_culprits(const std::string& matcher);
  void fetch_series(const std::string& matcher);
  std::string id_matcher(const Ids& ids) const;
  std::map<Workload, double> rough_ranks(const std::string& matcher);

  const RemoteServer& server_;
  TimeGrid grid_;
  std::vector<std::string> scope_;
  std::optional<Recording> recording_;
  Ids known_ids_;
};

}  // namespace cgmeter
