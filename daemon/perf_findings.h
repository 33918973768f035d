#pragma once

#include <string_view>
#include <vector>

#include "daemon/findings.h"

namespace cgmeter {

inline constexpr std::string_view kMultiplexingTopic = "multiplexing";
inline constexpr std::string_view kEventsTopic = "events";

/// The part of check_host() that is about counting.
void check_perf(Monitor& monitor, std::vector<Finding>& findings);

/// `share` is the least part of the time for which a hardware event had a counter.
Finding multiplexing_finding(double share);

}  // namespace cgmeter
