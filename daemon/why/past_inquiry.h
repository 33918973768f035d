#pragma once

#include "daemon/prometheus/search.h"
#include "daemon/why/groups.h"

namespace cgmeter {

/// Whether Prometheus has the two scrapes of the node that a verdict needs.
bool was_scraped(const RecordedNode& node);

/// Judges the workloads that a Search has fetched. Their nodes must be was_scraped().
class PastInquiry {
 public:
  PastInquiry(const std::vector<Search::Workload>& workloads, const TimeGrid& grid,
              size_t max_culprits);

  /// A verdict on each workload, the worst off first. If the whole grid shows nothing to fix, but a
  /// part of it does, the verdict is on that part.
  std::vector<Verdict> judge_whole() const;
  /// `has_unseen` is set if some verdict has Verdict::unseen.
  Episodes judge_steps(bool& has_unseen) const;

  /// The nodes of the worst verdicts that would list suspects, which may be any cgroup there.
  std::set<const RecordedNode*> nodes_with_suspects(const std::vector<Verdict>& verdicts) const;
  std::vector<Error> blind_spots() const;

 private:
  /// Points of the grid, at each of which the node had been scraped anew.
  using Points = std::vector<size_t>;
  using ByWorkload = std::map<const Identity*, Verdict>;
  struct Node {
    const RecordedNode* recorded;
    std::set<const Identity*> wanted;
    std::vector<Points> stretches;  ///< with a gap in the scrapes between each and the next
  };

  std::vector<Verdict> judge_between(const Node& node, size_t from, size_t to) const;
  void judge_parts(const Node& node, const Points& points, ByWorkload& verdicts) const;

  TimeGrid grid_;
  size_t max_culprits_;
  std::map<std::string, Node> nodes_;
};

}  // namespace cgmeter
