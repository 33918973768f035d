#pragma once

#include <string>
#include <vector>

#include "metrics/reading.h"

namespace cgmeter {

/// Whether people use `name` for the workload: the name of the workload, its container, pod or
/// unit, the start of its ID, or the path of its cgroup, an ancestor or a descendant. * and ? work.
bool names_workload(const std::string& name, const Identity& workload);

/// Throws BadInput if a name fits no workload.
void expect_workloads(const std::vector<std::string>& names, const Reading& reading);

}  // namespace cgmeter
