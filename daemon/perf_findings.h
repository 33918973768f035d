#pragma once

#include <string_view>
#include <vector>

#include "collectors/perf/perf_collector.h"
#include "daemon/findings.h"

namespace cgmeter {

inline constexpr std::string_view kMultiplexingTopic = "multiplexing";
inline constexpr std::string_view kEventsTopic = "events";
inline constexpr std::string_view kBackendTopic = "backend";
inline constexpr std::string_view kDescriptorsTopic = "descriptors";

/// The perf checks of check_host().
void check_perf(const CollectorContext& context, const PerfCollector* perf,
                std::vector<Finding>& findings);

/// `share` is the smallest running / enabled ratio of any hardware event.
Finding multiplexing_finding(double share);

}  // namespace cgmeter
