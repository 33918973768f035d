#pragma once

#include <vector>

#include "collectors/perf/encoding.h"
#include "config/event_list.h"

namespace cgmeter {

/// What an event means on this host: one encoding for each PMU that counts it, so two on a hybrid
/// CPU and one for each box of an uncore unit. None if it belongs to a PMU that this host lacks.
/// Throws BadInput if the event is unknown or invalid.
std::vector<Encoding> resolve_event(const EventSpec& event, const Topology& topology);

}  // namespace cgmeter
