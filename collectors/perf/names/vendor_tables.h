#pragma once

#include <cstdint>
#include <string_view>

#include "collectors/perf/host/topology.h"

/// Which of libpfm's tables describes which cores of a hybrid CPU. libpfm's interface doesn't say.
namespace cgmeter {

/// For a table that libpfm has detected on this CPU, and whose events it gives the type `type`.
bool is_table_of(const Pmu& pmu, std::string_view table, uint32_t type);

/// For any table, detected or not. False unless both are Arm's.
bool is_arm_table_of(const Pmu& pmu, std::string_view table);

}  // namespace cgmeter
