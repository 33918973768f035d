#pragma once

#include <vector>

#include "collectors/perf/names/encoding.h"
#include "config/event_list.h"

namespace cgmeter {

/// What an event means on this host: one encoding for each PMU that counts it, so two on a hybrid
/// CPU and one for each box of an uncore unit. None if it names a core PMU and the host has none.
/// Throws HostLacks, or BadInput if the event is wrong on every host. Tracepoints must have been
/// through Tracepoints::expand().
std::vector<Encoding> resolve_event(const EventSpec& event, const Topology& topology);

/// The modifiers that concern a whole group, whether they follow its braces or any of its members.
struct GroupModifiers {
  bool pinned = false;     ///< D
  bool exclusive = false;  ///< e
  bool weak = false;       ///< W
};

GroupModifiers group_modifiers(const EventSet& set);

}  // namespace cgmeter
