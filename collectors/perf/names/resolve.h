#pragma once

#include <vector>

#include "collectors/perf/names/encoding.h"
#include "config/event_list.h"

namespace cgmeter {

/// Returns one encoding for each PMU that counts the event on this host: two on a hybrid CPU, and
/// one for each box of an uncore unit. Returns none if the event names a core PMU and the host has
/// no core PMU. Throws HostLacks, or BadInput if the event is wrong on every host. Pass tracepoints
/// through Tracepoints::expand() first.
std::vector<Encoding> resolve_event(const EventSpec& event, const Topology& topology);

/// The modifiers that concern a whole group, whether they follow its braces or any of its members.
struct GroupModifiers {
  bool pinned = false;     ///< D
  bool exclusive = false;  ///< e
  bool weak = false;       ///< W
};

GroupModifiers group_modifiers(const EventSet& set);

}  // namespace cgmeter
