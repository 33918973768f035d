#pragma once

#include "metrics/family.h"

namespace cgmeter {

/// Filled by "cpu" with the total, or by "percpu" in its place.
inline constexpr Family kCpuUsage{"container_cpu_usage_seconds_total", Family::counter,
                                  Family::nanoseconds, "Time that the tasks spent on a CPU."};

}  // namespace cgmeter
