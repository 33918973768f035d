#pragma once

#include <string>
#include <vector>

#include "collectors/perf/names/encoding.h"
#include "config/event_list.h"

/// The events and terms that a PMU describes in sysfs, for CPUs that libpfm doesn't know.
namespace cgmeter {

/// The names in the PMU's `events` directory.
std::vector<std::string> sysfs_event_names(const Pmu& pmu);

/// Whether the PMU has an event of that name, ignoring case.
bool has_sysfs_event(const Pmu& pmu, std::string_view name);

/// Each term is a sysfs event's name, a field of the `format` directory, or config, config1 or
/// config2. Throws HostLacks.
Encoding encode_terms(const Pmu& pmu, const std::vector<EventSpec::Term>& terms);

}  // namespace cgmeter
