#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/family.h"
#include "metrics/labels.h"

namespace cgmeter {

enum class SubjectKind {
  machine,  ///< the machine and the daemon: no cgroup, no id and no labels
  root,     ///< the cgroup "/"
  cgroup,   ///< any other cgroup that is neither a pod nor a container
  pod,
  container,
};

/// The kind of workload that a cgroup may be. `none` is a cgroup that only groups workloads, as a
/// slice or a pod does.
enum class WorkloadKind { none, container, service, vm, job, cgroup };

constexpr std::string_view workload_kind_name(WorkloadKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"",   "container", "service",
                                                   "vm", "job",       "cgroup"};
  return kNames.at(static_cast<size_t>(kind));
}

/// What CRI-O and the kubelet call a pod's sandbox. containerd gives the sandbox no container name.
inline constexpr std::string_view kSandboxName = "POD";

constexpr bool names_sandbox(std::string_view pod, std::string_view container) {
  return !pod.empty() && (container.empty() || container == kSandboxName);
}

/// A subject's names and labels. Immutable: readings share it until one of its fields changes.
struct Identity {
  std::string id;  ///< the cgroup's path. The path and the names are raw bytes, not always UTF-8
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
  LabelSet labels;  ///< on all of the subject's samples
  WorkloadKind workload_kind = WorkloadKind::none;
  std::string workload;  ///< a readable name; see Subject::is_workload
  /// A copy of this identity without Docker's restart count label, which changes at each restart.
  /// Null if there is no such label.
  std::shared_ptr<const Identity> across_restarts;
  std::string_view runtime;                                      ///< as Container::runtime
  std::shared_ptr<const std::vector<std::string>> runtime_keys;  ///< Container::keys, or null
  /// The container that holds a pod's namespaces. The names above don't show that if
  /// --metrics.drop-labels hides them.
  bool is_sandbox = false;

  /// "NAMESPACE/POD"
  std::string pod_name() const { return pod_namespace + '/' + pod; }
};

/// A subject's index in one Reading.
using SubjectIndex = uint32_t;

/// Where a cgroup's counters start. This is the cgroup itself, or else the earliest predecessor
/// whose totals Continuity has carried over into the counters.
struct Origin {
  uint64_t instance = 0;
  /// When the counters were 0, if known: Prometheus's created timestamp. Prometheus inserts a
  /// sample of 0 at this time. If the time were later than some of the series' samples, Prometheus
  /// would see a counter reset and count the whole total again.
  std::optional<std::chrono::sys_seconds> time;
};

/// What a sample describes: a cgroup or the machine.
struct Subject {
  std::shared_ptr<const Identity> identity;
  bool gone = false;  ///< the cgroup was removed, and has only its final counts
  /// A live workload; no ancestor or descendant of the cgroup is a workload.
  bool is_workload = false;
  std::optional<SubjectIndex> parent;  ///< the nearest ancestor in the same Reading
  Origin origin;
  Origin origin_across_restarts;  ///< for the families with Family::spans_restarts
  bool has_unread_child = false;  ///< the filters leave out one of the cgroup's children

  const Origin& origin_of(const Family& family) const {
    return family.spans_restarts ? origin_across_restarts : origin;
  }
};

}  // namespace cgmeter
