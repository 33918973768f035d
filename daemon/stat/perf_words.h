#pragma once

#include <string>
#include <string_view>

#include "config/command_line.h"

/// What words of `perf stat` mean here.
namespace cgmeter {

/// Has each of perf's flags that can't work with cgroups say what to use.
void refuse_perf_flags(CommandLine& command_line);

/// The events that `level` times -d add. `to_defaults`: also perf's defaults that ours lack.
std::string detailed_events(int level, bool to_defaults);

/// The named group for a word of -M: a group's name, a formula's, or one of perf's for the same.
/// Throws BadInput.
std::string group_with_metric(std::string_view word, const std::string& groups_directory);

}  // namespace cgmeter
