#pragma once

#include "collectors/bpf/account_collector.h"
#include "collectors/sched/program.h"
#include "collectors/stats/figures/fetcher.h"

namespace cgmeter {

/// Whether one of the three collectors below is on.
inline bool needs_sched_program(const Settings& settings) {
  return settings.collects("contention") || settings.collects("peaks") ||
         settings.collects("latency");
}

/// What the collectors depend on. Every referenced object must outlive the collectors.
struct SchedContext {
  const CollectorContext& host;
  WorkloadIds& ids;
  SchedProgram& program;
  Fetcher& figures;
};

std::unique_ptr<Collector> make_contention_collector(const SchedContext& context);
/// Must run after the memory collector.
std::unique_ptr<Collector> make_peaks_collector(const SchedContext& context);
std::unique_ptr<Collector> make_latency_collector(const SchedContext& context);

class SchedCollector : public AccountCollector {
 public:
  explicit SchedCollector(const SchedContext& context)
      : AccountCollector(context.ids), context_(context) {}

 protected:
  const SchedContext& context() const { return context_; }
  const SchedSettings& settings() const { return context_.host.settings.sched; }

 private:
  SchedContext context_;
};

}  // namespace cgmeter
