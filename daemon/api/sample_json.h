#pragma once

#include "config/json.h"
#include "daemon/api/api_reading.h"

/// One sample of a cgroup, in each of cAdvisor's forms. A figure that is unknown is left out.
namespace cgmeter {

/// Without the timestamp.
Json v1_sample(const ApiSubject& cgroup);

// These turn the samples of v1, with their timestamps, into those of a later version.

Json as_v2_0_sample(Json sample);
Json as_v2_1_sample(Json sample);
Json as_machine_sample(Json sample);

/// Adds cpu_inst: the nanoseconds of CPU time in each second of the interval.
void add_cpu_rates(Json& sample, const CgroupInterval& cgroup);

}  // namespace cgmeter
