#include "collectors/stats/registry.h"

namespace cgmeter {

std::vector<NamedCollector> make_statistics_collectors(StatsContext& context) {
  std::vector<NamedCollector> collectors;
  const auto add = [&](std::string_view name, CollectorFactory make) {
    if (context.settings.collects(name)) collectors.push_back({name, make(context)});
  };
#define CGMETER_COLLECTOR(name, ...) add(#name, make_##name##_collector);
#include "config/collectors.h"
#undef CGMETER_COLLECTOR
  return collectors;
}

}  // namespace cgmeter
