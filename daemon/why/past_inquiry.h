#pragma once

#include "daemon/prometheus/search.h"
#include "daemon/why/groups.h"

namespace cgmeter {

/// Whether Prometheus has the two scrapes of the node that a verdict needs.
bool has_two_scrapes(const RecordedNode& node);

/// Judges the workloads that a Search has fetched. has_two_scrapes() must be true for each of their
/// nodes.
class PastInquiry {
 public:
  PastInquiry(const std::vector<Search::Workload>& workloads, const TimeGrid& grid,
              size_t max_culprits);

  /// Returns a verdict on each workload, the worst first. If a workload has no holdup over the
  /// whole time range but has one in a part of the range, the verdict covers only that part.
  std::vector<Verdict> judge_whole() const;
  /// Judges each step by itself. Sets `has_unseen` if any verdict's Verdict::unseen is not empty.
  Episodes judge_steps(bool& has_unseen) const;

  /// The nodes for which Search::fetch_neighbors() is needed, because a verdict there would list
  /// suspects, and any cgroup on the node may be a suspect. The number of nodes is limited, so pass
  /// the worst verdicts first.
  std::set<const RecordedNode*> nodes_with_suspects(const std::vector<Verdict>& verdicts) const;
  std::vector<Error> blind_spots() const;

 private:
  /// Points of the grid, each of which has a newer scrape of the node than the point before.
  using Points = std::vector<size_t>;
  using ByWorkload = std::map<const Identity*, Verdict>;
  struct Node {
    const RecordedNode* recorded;
    std::set<const Identity*> wanted;
    std::vector<Points> gapless_runs;  ///< runs of points, separated by gaps in the scrapes
  };

  std::vector<Verdict> judge_between(const Node& node, size_t from, size_t to) const;
  void judge_parts(const Node& node, const Points& points, ByWorkload& verdicts) const;

  TimeGrid grid_;
  size_t max_culprits_;
  std::map<std::string, Node> nodes_;
};

}  // namespace cgmeter
