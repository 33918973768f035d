#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/finding.h"
#include "collectors/tree/inventory.h"
#include "metrics/instruments.h"

namespace cgmeter {

class PerfKernel;
class WorkloadIds;

/// Owns a data source, such as the cgroups' files or one BPF program, and creates the collectors
/// that share the source. If this host lacks the source, the subsystem reports a Finding, and
/// doesn't fail.
class Subsystem {
 public:
  Subsystem() = default;
  Subsystem(const Subsystem&) = delete;
  Subsystem& operator=(const Subsystem&) = delete;
  virtual ~Subsystem() = default;

  /// The collectors that the settings turn on and that work on this host, in the order in which
  /// they run.
  virtual std::vector<NamedCollector> make_collectors() = 0;
  /// Returns once the cgroups that exist at the start are being measured.
  virtual void finish_starting() {}
  /// Throws std::runtime_error to reject the fresh settings. Otherwise returns the function that
  /// applies them, which must not fail.
  virtual std::function<void()> prepare_reload(const Settings& /*fresh*/) {
    return [] {};
  }
  /// Adds the subsystem's own state to a reading, and updates its instruments.
  virtual void describe(Reading& reading);

  /// Logs the choices that the subsystem has made.
  virtual void log_setup() const {}
  virtual void diagnose(std::vector<Finding>& findings) const;

 protected:
  /// Stores a finding that diagnose() will report.
  void add_finding(Finding finding) { findings_.push_back(std::move(finding)); }
  /// Stores a sentence on what verdicts can't see on this host, and why. describe() adds that to
  /// each reading.
  void add_blind_spot(std::string_view unseen, Error cause);

 private:
  std::vector<Finding> findings_;
  std::vector<Error> blind_spots_;
};

/// Loads a WorkloadProgram, which is of use only on real cgroups.
template <typename Program>
Result<std::unique_ptr<Program>> load_on_real_cgroups(const CollectorContext& context,
                                                      WorkloadIds& ids) {
  if (context.files.mounts().are_real()) return Program::load(context, ids);
  return Error{0, context.settings.paths.cgroupfs + " is no cgroup filesystem"};
}

/// Every subsystem, in the order in which their collectors run. `kernel`, if set, replaces the perf
/// system calls. Throws Failure.
std::vector<std::unique_ptr<Subsystem>> make_subsystems(Inventory& inventory, Settings& settings,
                                                        Instruments& instruments,
                                                        PerfKernel* kernel);

}  // namespace cgmeter
