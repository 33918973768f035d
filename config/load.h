#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/options.h"
#include "config/settings.h"

namespace cgmeter {

/// The environment variable that overrides the default of --web.listen-address. The container image
/// sets the variable to listen on every address.
inline constexpr const char* kListenAddressVariable = "CGMETER_LISTEN_ADDRESS";

/// The settings given on the command line, kept for the reload on SIGHUP.
struct Flags {
  std::string config_file;
  std::vector<Assignment> implied;      ///< from cAdvisor's flags; the config file overrides these
  std::vector<Assignment> assignments;  ///< these override the config file; the last one wins
  std::vector<std::string> notes;
  std::vector<Error> warnings;
};

/// The assignments in a config file's text. Its keys are the flags' names, whole
/// ({"web.listen-address": ...}) or nested at the dots. Throws BadInput.
std::vector<Assignment> parse_config_file(std::string_view text, const std::string& path);

/// Applies the defaults, then the config file, then the flags. Throws BadInput.
Settings load_settings(const Flags& flags);

/// The options that differ in `fresh`, and that a reload can't apply.
std::vector<std::string> changes_that_need_restart(const Settings& running, const Settings& fresh);

}  // namespace cgmeter
