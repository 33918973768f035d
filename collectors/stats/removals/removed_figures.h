#pragma once

#include <optional>
#include <vector>

#include "collectors/kernel/io_parse.h"
#include "collectors/stats/figures/figure_sets.h"

namespace cgmeter {

struct CpuFigures {
  cpu_time_figures time;
  bool time_is_v1 = false;  ///< from cpuacct, and not from the unified hierarchy
  std::optional<throttling_figures> throttling;  ///< unset without a quota
};

/// A cgroup's I/O on one disk.
struct DiskFigures {
  DeviceNumber device;
  Number read_bytes;
  Number written_bytes;
  Number reads;
  Number writes;
  // These four are on v1 only.
  Number total_bytes;
  Number sync_bytes;
  Number async_bytes;
  Number discarded_bytes;
};

/// What a cgroup's files would have said at the moment of its removal.
struct RemovedFigures {
  CpuFigures cpu;
  Number memory_peak;    ///< bytes
  Number refused_forks;  ///< excludes the descendants' refused forks
  std::vector<DiskFigures> disks;
};

}  // namespace cgmeter
