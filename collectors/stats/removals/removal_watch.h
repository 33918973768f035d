#pragma once

#include <memory>

#include "base/result.h"
#include "collectors/tree/final_counts.h"

namespace cgmeter {

/// Whether the settings have a use for watch_removals().
bool wants_removals_watched(const Settings& settings);

/// Has a BPF program report each cgroup's counters as it is removed.
Result<std::unique_ptr<RemovalSource>> watch_removals(const CollectorContext& context);

}  // namespace cgmeter
