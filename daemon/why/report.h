#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "metrics/verdict/verdict_json.h"

namespace cgmeter {

/// What `cgmeter why` was asked. The same question goes to this host, a daemon or a Prometheus.
struct WhyQuestion {
  static constexpr size_t kDefaultTop = 5;

  std::vector<std::string> names;
  std::optional<size_t> top;
  std::string cgroupfs;  ///< the cgroup mount point, which is stripped from names that are paths
  size_t max_culprits = 0;

  bool asks_about(const Identity& workload) const;
};

/// The verdicts on the workloads that were asked about.
struct WhyResult {
  double seconds = 0;
  std::vector<Verdict> verdicts;
  std::vector<Error> blind_spots;  ///< on the whole host
  bool is_cut_short = false;  ///< interrupted too early to show more than kills and refused forks
};

WhyResult find_on_host(const WhyQuestion& question, const Interval& interval,
                       const Observations& observations = {});

/// The report, with the workloads that are worst off. docs/reference/verdicts.md has the format.
VerdictJson make_report(const WhyQuestion& question, WhyResult findings);

}  // namespace cgmeter
