#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// What `cgmeter why` found.
struct WhyReport {
  double seconds = 0;
  size_t workloads = 0;            ///< how many were watched
  std::vector<Verdict> verdicts;   ///< to show, the worst off first
  size_t left_out = 0;             ///< workloads that were held back, beyond --top
  std::vector<Error> blind_spots;  ///< on the whole host
  bool has_unseen = false;         ///< some watched workload has Verdict::unseen
  bool is_cut_short = false;  ///< interrupted too early to show more than kills and refused forks
  bool shows_thread_time = false;  ///< in the text
};

/// Sentences for a terminal, with control characters escaped.
std::string format_why_text(const WhyReport& report);
/// One object. docs/reference/verdicts.md has the format.
std::string format_why_json(const WhyReport& report);

}  // namespace cgmeter
