#pragma once

#include <string>
#include <string_view>

#include "config/command_line.h"

/// Translates the flags and metric names of `perf stat`.
namespace cgmeter {

/// Registers perf's flags that can't work with cgroups, each with an error that says what to use
/// instead.
void refuse_perf_flags(CommandLine& command_line);

/// The events to add when -d is given `level` times. If `to_defaults` is set, includes those of
/// perf's default events that our defaults lack.
std::string detailed_events(int level, bool to_defaults);

/// The named group for a value of -M, which may be the group's name, the name of one of its
/// formulas, or perf's name for the same metrics. Throws BadInput.
std::string group_with_metric(std::string_view word, const std::string& groups_directory);

}  // namespace cgmeter
