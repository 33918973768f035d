#pragma once

#include "config/load.h"

namespace cgmeter {

/// load_settings() for the daemon and for `check`, with the notes and warnings that depend on
/// where the daemon runs. Throws BadInput.
Settings load_daemon_settings(const Flags& flags);

}  // namespace cgmeter
