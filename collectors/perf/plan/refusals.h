// Turns a refusal by perf_event_open() into a cause and a remedy for the operator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/perf/plan/grouping.h"
#include "collectors/perf/plan/plan.h"

namespace cgmeter {

bool is_permission_error(int error);

/// Why this process may not count, and what to do about it.
Error permission_error(const std::string& what, const Paths& paths);

/// The event's shortfall, unless at least one of its PMUs accepted the event in `tried`. `trial` is
/// null if the cgroups are plain directories.
std::optional<PerfPlan::Shortfall> explain_refusal(const std::string& event,
                                                   const std::vector<TriedMember>& tried,
                                                   Trial* trial, const Topology& topology,
                                                   const Paths& paths);

}  // namespace cgmeter
