#pragma once

#include "collectors/perf/perf_collector.h"
#include "daemon/subsystems/subsystem.h"

namespace cgmeter {

/// The perf collector, with its reloads, findings and own metrics.
class PerfSubsystem final : public Subsystem {
 public:
  /// `settings` is a writable reference to the perf settings in `context`. A reload changes them.
  PerfSubsystem(const CollectorContext& context, PerfSettings& settings, Instruments& instruments,
                PerfKernel* kernel);

  std::vector<NamedCollector> make_collectors() override;
  void finish_starting() override;
  std::function<void()> prepare_reload(const Settings& fresh) override;
  void describe(Reading& reading) override;
  void log_setup() const override;
  void diagnose(std::vector<Finding>& findings) const override;

 private:
  const CollectorContext& context_;
  PerfSettings& settings_;
  Instruments& instruments_;
  PerfKernel* kernel_;
  PerfCollector* collector_ = nullptr;  // null if the collector is off
};

}  // namespace cgmeter
