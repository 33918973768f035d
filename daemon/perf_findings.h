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

/// The part of check_host() that is about counting.
void check_perf(const CollectorContext& context, const PerfCollector* perf,
                std::vector<Finding>& findings);

/// `share` is the least part of the time for which a hardware event had a counter.
Finding multiplexing_finding(double share);

}  // namespace cgmeter
