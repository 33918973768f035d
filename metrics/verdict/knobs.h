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
  memory_protection,  ///< only on cgroup v2
  read_bytes,
  write_bytes,
  read_requests,
  write_requests,
  process_limit,
  descriptor_limit,
  thaw,
};

/// The setting's name in whatever manages the cgroup: Kubernetes, a container engine or systemd. If
/// that manager has no such setting, returns the name of the cgroup file for this host's cgroup
/// version.
std::string_view name_of(Knob knob, const CgroupInterval& cgroup);

}  // namespace cgmeter
