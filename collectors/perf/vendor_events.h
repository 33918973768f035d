#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectors/perf/encoding.h"

/// Vendors' event names, through libpfm4.
namespace cgmeter {

/// Sets the type, config and exclude bits, but not the PMU. Returns nullopt if libpfm has no such
/// event on this CPU. Throws BadInput if the event exists but a unit mask or modifier is wrong.
std::optional<Encoding> encode_vendor_event(const std::string& name);

/// "EVENT" or "EVENT:UMASK" for each event of this CPU's core PMU.
std::vector<std::string> vendor_event_names();

}  // namespace cgmeter
