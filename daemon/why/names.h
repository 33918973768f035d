#pragma once

#include <string>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// Whether `name` refers to the workload. `name` may be the name of the workload or of its
/// container, pod or unit, a prefix of its ID, or the path of its cgroup, of an ancestor or of a
/// descendant. The wildcards * and ? work.
bool names_workload(const std::string& name, const Identity& workload);

/// Throws BadInput if a name fits no workload.
void expect_workloads(const std::vector<std::string>& names, const Reading& reading);

}  // namespace cgmeter
