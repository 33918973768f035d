#pragma once

#include <optional>
#include <string>

#include "config/load.h"
#include "daemon/commands/commands.h"

namespace cgmeter {

struct RunningDaemon {
  std::string pid;
  Arguments arguments;

  /// Adds the listen address from the daemon's environment to `flags`, as a default that any flag
  /// or config file overrides. A package upgrade puts the address in that environment.
  void add_address_to(Flags& flags) const;
};

/// Finds a daemon with our executable and network namespace, preferably also our mount namespace.
/// `own_arguments` are those after this command's name.
std::optional<RunningDaemon> find_running_daemon(const Arguments& own_arguments);

}  // namespace cgmeter
