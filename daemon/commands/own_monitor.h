// The settings of the commands that give verdicts from a Monitor of their own: `why` and `top`.
#pragma once

#include "config/command_line.h"

namespace cgmeter {

/// Adds the flags of the settings that such a command takes.
void add_monitor_flags(CommandLine& command_line);

/// `url_flag` is the flag by which the command asks a server instead, or empty. Throws BadInput,
/// also for a setting that only the server's daemon could follow.
Settings load_monitor_settings(Flags flags, const std::string& url_flag);

/// For a command without root, a sentence on where to ask instead.
std::optional<Error> hint_without_root(std::string_view command);

}  // namespace cgmeter
