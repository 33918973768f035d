#pragma once

#include <cstdint>
#include <string_view>

#include "collectors/perf/host/topology.h"

/// Which of libpfm's tables describes which cores of a hybrid CPU. libpfm's interface doesn't say.
namespace cgmeter {

/// Whether `table` describes the cores of `pmu`. The table must be one that libpfm has detected on
/// this CPU, and `type` is the perf_event_attr.type that libpfm gives the table's events.
bool is_table_of(const Pmu& pmu, std::string_view table, uint32_t type);

/// The same for any table, detected or not. False unless both the table and the PMU are Arm's.
bool is_arm_table_of(const Pmu& pmu, std::string_view table);

}  // namespace cgmeter
