#pragma once

#include <memory>

#include "collectors/kernel/proc_files.h"
#include "collectors/stats/figures/fetcher.h"
#include "collectors/stats/network/network_namespaces.h"
#include "collectors/stats/runtime_reads.h"
#include "collectors/stats/storage/storage_meter.h"
#include "collectors/tree/process_table.h"
#include "collectors/tree/values.h"

namespace cgmeter {

/// The objects that the statistics collectors share. Each shared source is read once per scrape,
/// and only if a collector asks for it.
struct StatsContext : CollectorContext {
  explicit StatsContext(const CollectorContext& context) : CollectorContext(context) {}

  CgroupValues values{*this};
  ProcFiles proc{settings.paths.procfs, faults};
  ProcessTable processes{*this, proc};
  Fetcher figures{*this, proc, processes};
  NetworkNamespaces namespaces{tree.root(), processes, proc};
  StorageMeter storage{*this};
  RuntimeReads runtimes{*this};

  /// The cgroup's pids.max, or its payload_of()'s if that is lower. 0 without a limit.
  Number process_limit(const Cgroup& cgroup) {
    Number limit = values.limit(cgroup, Controller::pids, "pids.max");
    if (const Cgroup* payload = limit ? payload_of(cgroup) : nullptr) {
      const Number inner = values.limit(*payload, Controller::pids, "pids.max");
      limit = std::min<Number>(limit, inner.value_or(kUnlimited));
    }
    return limit == kUnlimited ? 0 : limit;
  }
};

/// Each collector's source file defines its factory as either stateless<> or stateful<>.
using CollectorFactory = std::unique_ptr<Collector> (*)(StatsContext&);

/// For a collector that keeps nothing between scrapes, and so is only a function.
template <void (*Collect)(StatsContext&, const Scrape&)>
std::unique_ptr<Collector> stateless(StatsContext& context) {
  struct Adapter final : Collector {
    explicit Adapter(StatsContext& given) : shared(given) {}
    void collect(const Scrape& scrape) override { Collect(shared, scrape); }
    StatsContext& shared;
  };
  return std::make_unique<Adapter>(context);
}

template <typename CollectorClass>
std::unique_ptr<Collector> stateful(StatsContext& context) {
  return std::make_unique<CollectorClass>(context);
}

#define CGMETER_COLLECTOR(name, ...) extern const CollectorFactory make_##name##_collector;
#include "config/collectors.h"
#undef CGMETER_COLLECTOR

}  // namespace cgmeter
