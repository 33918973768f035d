// Many verdicts of one cause, told as one: those of replicas, and those of successive steps.
#pragma once

#include <span>

#include "config/times.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {

/// Adds "spread" and "groups" to the report, if the verdicts are on several workloads. A container
/// that was restarted counts once, with its worst verdict. `verdicts` are the worst off first.
/// `unjudged` more workloads were asked about.
void add_groups(std::span<const Verdict> verdicts, size_t unjudged, VerdictJson& report);

/// Joins each workload's successive steps that have the same main cause.
class Episodes {
 public:
  /// Add a node's steps in order. `is_last` if no step follows without a gap.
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
