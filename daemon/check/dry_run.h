#pragma once

#include <vector>

#include "config/settings.h"
#include "daemon/findings.h"

namespace cgmeter {

struct DryRunReport {
  std::vector<Finding> findings;
  bool had_bad_input = false;
};

/// Runs the daemon's startup steps, and records each fatal error instead of exiting. With
/// `measure`, also judges the events' counts: see measure_plausibility().
DryRunReport dry_run(Settings settings, bool measure = false);

}  // namespace cgmeter
