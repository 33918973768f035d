#pragma once

#include <string>
#include <vector>

#include "metrics/verdict/vitals.h"

namespace cgmeter {

/// Whether `name` is one that people use for the workload: its own, its container's, pod's or
/// unit's, the start of its ID, or the path of its cgroup or of one above or below. * and ? work.
bool names_workload(const std::string& name, const Identity& workload);

/// Throws BadInput if a name fits no workload.
void expect_workloads(const std::vector<std::string>& names, const Vitals& vitals);

}  // namespace cgmeter
