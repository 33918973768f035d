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
  uint64_t midr = 0;  ///< on Arm, the register that identifies the design of a core PMU's CPUs
};

/// The online CPUs and the PMUs, as sysfs has them at one moment.
struct Topology {
  std::vector<Cpu> cpus;
  std::vector<Pmu> pmus;
  /// By isolcpus=, nohz_full= or a cpuset partition. Every interrupt disturbs their tasks.
  std::set<int> isolated;
  CpuChoice choice;

  static Result<Topology> read(const std::string& sysfs, const CpuChoice& choice = {});

  /// Null if there is none of that name.
  const Pmu* find_pmu(std::string_view name) const;
  std::vector<const Pmu*> core_pmus() const;
  bool is_chosen(int cpu) const;
  /// The online CPUs on which to open the events of a PMU. `choice` doesn't apply to an uncore PMU,
  /// whose CPUs only stand for their sockets.
  std::vector<Cpu> cpus_of(std::string_view pmu) const;
  /// One of those for a trial, and if possible not an isolated one.
  std::optional<int> trial_cpu_of(std::string_view pmu) const;
};

/// The online CPUs that `choice` takes in. It reads only what that needs.
Result<std::vector<int>> read_chosen_cpus(const std::string& sysfs, const CpuChoice& choice);

/// The labels that distinguish the CPU's socket, core or the like from the others.
LabelSet aggregation_labels(const Cpu& cpu, Aggregation aggregation);

/// What named groups match: "GenuineIntel-6-8F", "AuthenticAMD-25-1", "arm-41-D0C-r3p1".
std::string cpu_id(std::string_view cpuinfo);

}  // namespace cgmeter
