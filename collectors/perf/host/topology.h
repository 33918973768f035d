#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/settings.h"
#include "metrics/event_counts.h"

namespace cgmeter {

/// An entry of /sys/bus/event_source/devices.
struct Pmu {
  std::string name;
  std::string directory;
  uint32_t type = 0;
  PmuKind kind = PmuKind::software;
  std::optional<std::vector<int>> cpus;  ///< where to open its events; nullopt means every CPU
  uint64_t midr = 0;  ///< on Arm, MIDR_EL1 of a core PMU's first CPU, which names the core's model
};

/// The online CPUs and the PMUs, as sysfs has them at one moment.
struct Topology {
  std::vector<Cpu> cpus;
  std::vector<Pmu> pmus;
  /// The CPUs isolated by isolcpus=, nohz_full= or a cpuset partition. Every interrupt disturbs
  /// their tasks.
  std::set<int> isolated;
  CpuChoice choice;

  static Result<Topology> read(const std::string& sysfs, const CpuChoice& choice = {});

  /// Null if there is none of that name.
  const Pmu* find_pmu(std::string_view name) const;
  std::vector<const Pmu*> core_pmus() const;
  bool is_chosen(int cpu) const;
  /// The online CPUs on which to open the events of a PMU. `choice` doesn't apply to an uncore PMU,
  /// whose events count a whole socket whichever CPU they are opened on.
  std::vector<Cpu> cpus_of(std::string_view pmu) const;
  /// The CPU of cpus_of() on which to test the PMU's events. Prefers a CPU that is not isolated.
  std::optional<int> trial_cpu_of(std::string_view pmu) const;
};

/// The online CPUs that `choice` selects. Reads fewer sysfs files than Topology::read().
Result<std::vector<int>> read_chosen_cpus(const std::string& sysfs, const CpuChoice& choice);

/// The labels that distinguish the CPU's socket, core or the like from the others.
LabelSet aggregation_labels(const Cpu& cpu, Aggregation aggregation);

/// The CPU model, as the variants of named groups match it: "GenuineIntel-6-8F",
/// "AuthenticAMD-25-1", "arm-41-D0C-r3p1".
std::string cpu_id(std::string_view cpuinfo);

}  // namespace cgmeter
