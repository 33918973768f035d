#pragma once

#include "collectors/stats/context.h"
#include "collectors/stats/removals/removal_watch.h"
#include "daemon/subsystems/subsystem.h"

namespace cgmeter {

/// Whether the settings call for each of the two BPF programs: the program that records removed
/// cgroups' final counts, and the program that reads live cgroups' statistics.
bool wants_removals_watched(const Settings& settings);
bool wants_bpf_reads(const Settings& settings);

/// The collectors of config/collectors.h, with the BPF programs that read their figures.
class StatisticsSubsystem final : public Subsystem {
 public:
  explicit StatisticsSubsystem(Inventory& inventory);

  std::vector<NamedCollector> make_collectors() override;
  void diagnose(std::vector<Finding>& findings) const override;

  StatsContext& context() { return context_; }

 private:
  /// Returns whether the BPF program reports every final figure.
  bool watch_removals_by_bpf(FinalCounts& final_counts);
  void read_by_bpf();

  StatsContext context_;
  std::unique_ptr<RemovalSource> removals_;
};

}  // namespace cgmeter
