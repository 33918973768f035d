#pragma once

#include <vector>

#include "config/settings.h"
#include "daemon/findings.h"

namespace cgmeter {

struct DryRunReport {
  std::vector<Finding> findings;
  bool met_bad_input = false;
};

/// Goes through the daemon's start, and continues past each step that would have ended it.
DryRunReport dry_run(Settings settings);

}  // namespace cgmeter
