#pragma once

#include <string>
#include <string_view>

#include "metrics/subject.h"

namespace cgmeter {

/// The workload that a cgroup would be, by its path alone.
struct WorkloadRole {
  WorkloadKind kind = WorkloadKind::none;
  std::string name;

  /// A container, a virtual machine or a job: whatever lies below it is its own business.
  bool encloses() const {
    return kind == WorkloadKind::container || kind == WorkloadKind::vm || kind == WorkloadKind::job;
  }
  bool operator==(const WorkloadRole&) const = default;
};

/// `path` is a cgroup's id. A runtime's container gets its short ID, until its name is known.
WorkloadRole classify_workload(std::string_view path);

}  // namespace cgmeter
