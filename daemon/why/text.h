// Sentences for a terminal, with control characters escaped. They are made from the JSON, which may
// be a newer daemon's: nothing here depends on which causes there are. JSON that lacks a key throws
// VerdictJson::exception.
#pragma once

#include <string>
#include <vector>

#include "daemon/why/report.h"

namespace cgmeter {

/// One workload's holdups and notes, indented and wrapped to `columns`.
std::string format_holdups(const VerdictJson& verdict, size_t columns);

std::string format_report(const VerdictJson& report, const WhyQuestion& question);

}  // namespace cgmeter
