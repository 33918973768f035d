// The settings of `why` and `top`, the commands that can run their own Monitor to make verdicts.
#pragma once

#include "config/command_line.h"

namespace cgmeter {

/// Adds the flags for the subset of the settings that `why` and `top` accept.
void add_monitor_flags(CommandLine& command_line);

/// Loads the settings for the command's own Monitor. `url_flag` is "--url" or "--prometheus" if the
/// command queries a server instead, and is otherwise empty. Throws BadInput for an invalid
/// setting. With a `url_flag`, also throws for any setting's flag other than --log.*, because the
/// remote daemon's own settings apply.
Settings load_monitor_settings(Flags flags, const std::string& url_flag);

/// If the process is not root, returns a hint to query a running daemon with --url instead.
std::optional<Error> hint_without_root(std::string_view command);

}  // namespace cgmeter
