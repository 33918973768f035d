// The names of the settings that advice refers to.
#pragma once

#include <string_view>

#include "metrics/interval/interval.h"

namespace cgmeter {

enum class Knob {
  cpu_limit,
  cpu_weight,
  cpuset,
  memory_limit,
  memory_high,        ///< only on cgroup v2
  memory_protection,  ///< likewise
  read_bytes,
  write_bytes,
  read_requests,
  write_requests,
  process_limit,
  descriptor_limit,
  thaw,
};

/// The setting as the cgroup's manager calls it: Kubernetes, a container engine or systemd. If the
/// manager has no such setting, the file of this host's cgroup version.
std::string_view name_of(Knob knob, const CgroupInterval& cgroup);

}  // namespace cgmeter
