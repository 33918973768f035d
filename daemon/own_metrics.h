#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include "collectors/perf/backend.h"

namespace cgmeter {

/// The daemon's own state at one reading.
struct OwnStatus {
  struct CollectorRun {
    std::string_view name;
    bool succeeded;
    std::chrono::duration<double> took;
  };

  std::chrono::system_clock::time_point started;
  uint64_t readings = 0;

  size_t descriptor_limit = 0;
  bool last_reload_succeeded = true;
  BackendStatus perf;
  std::vector<CollectorRun> collectors;
};

/// Adds the cgmeter_* and process_* families.
void add_own_metrics(const OwnStatus& status, const CollectorContext& context, Reading& reading);

}  // namespace cgmeter
