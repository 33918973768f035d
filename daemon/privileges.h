#pragma once

#include "config/settings.h"

namespace cgmeter {

/// The effective capabilities that matter for perf events, as text for the user.
std::string perf_capabilities_in_effect();

/// Permanently drops every capability that these settings don't need. Capabilities are per thread,
/// so call this before starting any thread.
void drop_unneeded_capabilities(const Settings& settings);

}  // namespace cgmeter
