#pragma once

#include "daemon/prometheus/recording.h"

namespace cgmeter {

/// The families with a series for each culprit.
std::vector<const Family*> culprit_families();
/// The other families that replay() can use.
std::vector<const Family*> replayed_families();

/// The two readings that a daemon on the node would have taken at these points, with as many of the
/// details as the served families tell. The node must have been scraped at both points.
std::pair<ReadingPtr, ReadingPtr> replay(const RecordedNode& node, size_t from, size_t to);

}  // namespace cgmeter
