#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/labels.h"

namespace cgmeter {

enum class SubjectKind {
  machine,  ///< the machine and the daemon: no cgroup, no id and no labels
  root,     ///< the cgroup "/"
  cgroup,   ///< any other cgroup that is neither a pod nor a container
  pod,
  container,
};

/// What a cgroup is if it is a workload. `none` only groups others, as a slice or a pod does.
enum class WorkloadKind { none, container, service, vm, job, cgroup };

constexpr std::string_view workload_kind_name(WorkloadKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"",   "container", "service",
                                                   "vm", "job",       "cgroup"};
  return kNames.at(static_cast<size_t>(kind));
}

/// A subject's names and labels. Immutable: readings share it until one of its fields changes.
struct Identity {
  std::string id;  ///< the cgroup's path; it and the names are raw bytes, not always UTF-8
  std::string name;
  std::string image;
  std::string container;
  std::string pod;
  std::string pod_namespace;
  SubjectKind kind = SubjectKind::machine;
  std::string runtime_id;  ///< a container's ID or a pod's UID
  uint64_t instance = 0;   ///< see Cgroup::instance
  /// When the container started, or else when the cgroup was made.
  std::optional<std::chrono::system_clock::time_point> start_time;
  LabelSet labels;  ///< on every one of its samples
  WorkloadKind workload_kind = WorkloadKind::none;
  std::string workload;  ///< its readable name; see Subject::is_workload
  /// The same without the label that each restart of the container changes. Null if it has none.
  std::shared_ptr<const Identity> across_restarts;
  std::string_view runtime;                                      ///< as Container::runtime
  std::shared_ptr<const std::vector<std::string>> runtime_keys;  ///< Container::keys, or null
};

/// A subject's index in one Reading.
using SubjectIndex = uint32_t;

/// When a cgroup's counters were zero. That is before its own start if they may go on from an
/// earlier cgroup's. Unset if it is not known.
struct Origin {
  std::optional<std::chrono::sys_seconds> usual;
  std::optional<std::chrono::sys_seconds> by_collector;  ///< such totals may wait for longer
};

/// What a sample describes: a cgroup or the machine.
struct Subject {
  std::shared_ptr<const Identity> identity;
  bool gone = false;                   ///< it was removed, and has only its final counts
  bool is_workload = false;            ///< alive, and neither inside nor around another workload
  std::optional<SubjectIndex> parent;  ///< its nearest ancestor in the same Reading
  Origin origin;
};

}  // namespace cgmeter
