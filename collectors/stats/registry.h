#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "collectors/stats/context.h"

namespace cgmeter {

struct NamedCollector {
  std::string_view name;  ///< from kCollectorNames
  std::unique_ptr<Collector> collector;
};

/// Those of config/collectors.h that the settings turn on.
std::vector<NamedCollector> make_statistics_collectors(StatsContext& context);

}  // namespace cgmeter
