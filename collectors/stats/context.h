#pragma once

#include <memory>

#include "collectors/kernel/proc_files.h"
#include "collectors/stats/network_namespaces.h"
#include "collectors/tree/process_table.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// What the collectors of statistics work with. Whatever they share is read once in a scrape, and
/// only if one of them asks.
struct StatsContext : CollectorContext {
  explicit StatsContext(const CollectorContext& context) : CollectorContext(context) {}

  ProcFiles proc{settings.paths.procfs, faults};
  ProcessTable processes{*this, proc};
  NetworkNamespaces namespaces{processes, proc};
};

#define CGMETER_COLLECTOR(name, ...) \
  std::unique_ptr<Collector> make_##name##_collector(StatsContext& context);
#include "config/collectors.h"
#undef CGMETER_COLLECTOR

}  // namespace cgmeter
