// Formats a report for a terminal, with control characters escaped. The input is the report's JSON,
// which may come from a newer daemon, so this code doesn't depend on the set of causes. The
// functions throw VerdictJson::exception if the JSON lacks a key.
#pragma once

#include <string>
#include <vector>

#include "daemon/why/report.h"

namespace cgmeter {

/// One workload's holdups and notes, indented and wrapped to `columns`.
std::string format_holdups(const VerdictJson& verdict, size_t columns);

std::string format_report(const VerdictJson& report, const WhyQuestion& question);

}  // namespace cgmeter
