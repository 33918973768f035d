#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "daemon/stat/report.h"

namespace cgmeter {

/// Returns the scaled count of another event in the same cgroup and on the same CPUs, or nullopt if
/// that event was not counted.
using CountOf = std::function<std::optional<uint64_t>(const std::string& event)>;

/// The metrics that perf prints for a counted event: the first on its row, the rest below it.
/// `events` lists every event being counted, and `seconds` is wall time.
std::vector<StatMetric> derive_metrics(const std::string& event, const Count& count, bool uncore,
                                       const std::vector<std::string>& events,
                                       const CountOf& count_of, double seconds);

}  // namespace cgmeter
