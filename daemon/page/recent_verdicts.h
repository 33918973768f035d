#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "metrics/verdict/verdict.h"

namespace cgmeter {

/// Judges each of the page's readings against an earlier one: the newest that is at least kWindow
/// old, or else the oldest that is kept. So one viewer's polling doesn't shorten another's
/// interval.
class RecentVerdicts {
 public:
  static constexpr std::chrono::seconds kWindow{5};
  /// An older reading says little about now.
  static constexpr std::chrono::seconds kOldest{40};

  /// Empty if there is no earlier reading.
  std::vector<Verdict> judge_latest(const Reading& reading);

 private:
  std::deque<Vitals> kept_;  // the oldest first
};

}  // namespace cgmeter
