#pragma once

#include <string>
#include <string_view>

#include "metrics/subject.h"

namespace cgmeter {

/// The workload that a cgroup would be, by its path alone.
struct WorkloadRole {
  WorkloadKind kind = WorkloadKind::none;
  std::string name;

  /// Whether the descendant cgroups are internal to this workload, instead of being workloads
  /// themselves. True for a container, a virtual machine or a job.
  bool encloses() const {
    return kind == WorkloadKind::container || kind == WorkloadKind::vm || kind == WorkloadKind::job;
  }
  bool operator==(const WorkloadRole&) const = default;
};

/// `path` is a cgroup's id. A runtime's container is named by its short ID, which is used until the
/// container's real name is known.
WorkloadRole classify_workload(std::string_view path);

}  // namespace cgmeter
