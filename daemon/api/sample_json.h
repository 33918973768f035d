#pragma once

#include "config/json.h"
#include "daemon/api/api_reading.h"

/// One sample of a cgroup, in each of cAdvisor's forms.
namespace cgmeter {

/// A sample in the form of API v1, without the timestamp and without the figures that are unknown.
Json known_figures(const ApiSubject& cgroup);

/// Adds has_cpu, has_memory and the other has_* flags to `object`. Each flag says whether
/// `figures`, a result of known_figures(), has that section.
void add_section_flags(const Json& figures, Json& object);
/// Adds cpu_inst: the mean CPU usage, in nanoseconds per second, over the interval that ends at
/// `reading`.
void add_cpu_rates(Json& sample, const Reading& reading, const CgroupInterval& cgroup);

// These turn known_figures(), with a timestamp, into a complete sample of one version of the API.

Json as_v1_sample(Json sample);
Json as_v2_0_sample(Json sample);
Json as_v2_1_sample(Json sample);
Json as_machine_sample(Json sample);

}  // namespace cgmeter
