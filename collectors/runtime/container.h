#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/labels.h"

namespace cgmeter {

/// What a cgroup's path alone says about it.
struct CgroupRole {
  enum Kind { plain, container, pod };

  Kind kind = plain;
  std::string id;  ///< the container's ID, or the pod's UID
};

/// `path` is a cgroup's id, such as "/system.slice/docker-ID.scope".
CgroupRole classify_cgroup(std::string_view path);

/// A runtime's description of a container or a pod. Immutable once published. A pod has only `pod`,
/// `pod_namespace` and its directories, plus `pid` and `reports_network` if it has no pause
/// container to report its network.
struct Container {
  /// `unknown`: it has a check, whose result can't be seen.
  enum class Health { unchecked, healthy, unhealthy, unknown };

  std::string name;
  std::string image;
  std::string container;  ///< the kubelet's three labels
  std::string pod;
  std::string pod_namespace;
  /// Ready to export: container_label_* and container_env_*, with valid and distinct names.
  LabelSet labels;
  /// Those that the settings keep out of `labels`, by the runtime's keys. For perf.extra's matches.
  LabelSet unexported_labels;
  /// The runtime's own spelling of the names in `labels`, where to_label_name() has changed it.
  std::vector<std::string> keys;
  std::string_view runtime;  ///< "docker", "containerd", "crio" or "podman"; empty for a pod

  Health health = Health::unchecked;
  /// When `health` becomes unknown, unless the runtime has recorded a check's result by then.
  std::optional<std::chrono::system_clock::time_point> health_overdue;
  std::optional<std::chrono::system_clock::time_point> created;
  std::optional<std::chrono::system_clock::time_point> started;
  uint64_t cpu_shares = 0;       ///< as it was created with; 0 if they were not set, or are unknown
  bool is_dockers = false;       ///< if so, a restart keeps its ID and changes its `restartcount`
  int pid = 0;                   ///< the first process, in the host's PID namespace; 0 if unknown
  bool reports_network = false;  ///< false if it joined a sandbox or another container
  /// The writable layer, then the logs, as paths that this process can open. Empty if unknown.
  std::vector<std::string> writable_directories;
  /// A pod's directories of the kubelet, in the same way: for its volumes, and for its logs.
  std::string pod_directory;
  std::string pod_log_directory;

  /// One of the containers in a pod's spec, and not its sandbox.
  bool is_application() const { return !container.empty() && container != "POD"; }
  /// The value of the runtime's label `key`, exported or not. Empty if it has none.
  std::string_view label(std::string_view key) const;

  bool operator==(const Container&) const = default;
};

}  // namespace cgmeter
