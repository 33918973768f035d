// Summarizes verdicts that have the same cause: across replicas, and across successive steps.
#pragma once

#include <span>

#include "config/times.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {

/// Adds "spread" and "groups" to the report, if the verdicts cover several workloads. A container
/// that was restarted counts once, with its worst verdict. `verdicts` must be sorted with the worst
/// first. `unjudged` is the number of further workloads that were asked about but not judged.
void add_groups(std::span<const Verdict> verdicts, size_t unjudged, VerdictJson& report);

/// Merges a workload's successive steps into one episode while their worst holdup has the same
/// reason.
class Episodes {
 public:
  /// Add each node's steps in chronological order. `is_last` means that this step is the node's
  /// last, or is followed by a gap in the scrapes.
  void add(const Verdict& verdict, WallTime from, WallTime to, bool is_last);
  /// Adds the `most` episodes that cost the most time to the report, in the order of their starts.
  void add_to(VerdictJson& report, size_t most) const;

 private:
  struct Episode {
    WallTime from;
    WallTime to;
    bool goes_on = false;
    std::vector<Verdict> steps;
    double cost = 0;
  };

  std::vector<Episode> episodes_;
  std::map<std::pair<std::string, std::string>, size_t> latest_;  // by node and workload
};

}  // namespace cgmeter
