#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "collectors/tree/collector.h"

namespace cgmeter {

struct NamedCollector {
  std::string_view name;  ///< from kCollectorNames
  std::unique_ptr<Collector> collector;
};

/// The collectors that the settings turn on, except "perf", which Monitor makes itself.
/// Called before the tree is started, so that they hear of every cgroup.
std::vector<NamedCollector> make_statistics_collectors(const CollectorContext& context);

}  // namespace cgmeter
