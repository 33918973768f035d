#pragma once

#include "daemon/prometheus/recording.h"

namespace cgmeter {

/// The families with a series for each culprit.
std::vector<const Family*> culprit_families();
/// The other families that replay() can use.
std::vector<const Family*> replayed_families();

/// Rebuilds the two readings that the node's daemon would have taken at the points `from` and `to`.
/// They include the detail families that can be derived from the exported families. The node must
/// have been scraped at both points.
std::pair<ReadingPtr, ReadingPtr> replay(const RecordedNode& node, size_t from, size_t to);

}  // namespace cgmeter
