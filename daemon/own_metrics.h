// The cgmeter_* and process_* families.
#pragma once

#include <span>

#include "collectors/tree/collector.h"
#include "metrics/instruments.h"

namespace cgmeter {

inline constexpr Family kCgroupsSkipped{
    "cgmeter_cgroups_skipped", Family::gauge, Family::count,
    "Cgroups that are left out (reason limit), or that lack perf events (reason descriptors)."};

/// The instruments that describe the daemon as a whole.
class OwnMetrics {
 public:
  OwnMetrics(Instruments& instruments, size_t descriptor_limit);

  void count_errors(Fault reason, uint64_t times);
  /// By the `reason` label.
  std::map<std::string, uint64_t> errors() const;
  void note_reload(bool succeeded);
  /// Counts the reading, and adds all instruments, the process's usage and the HostFacts to it.
  void add_to(Reading& reading, const CollectorContext& context);

 private:
  Instruments& instruments_;
  std::string boot_id_;
  std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
};

struct CollectorRun {
  std::string_view name;
  bool succeeded;
  std::chrono::duration<double> took;
};

/// Adds each collector's success and duration. These samples describe a single reading, so they are
/// not stored in Instruments.
void add_collector_runs(std::span<const CollectorRun> runs, Reading& reading);

}  // namespace cgmeter
