#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/labels.h"
#include "metrics/subject.h"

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
  /// `unknown`: the container has a health check, but cgmeter can't see its result.
  enum class Health { unchecked, healthy, unhealthy, unknown };

  std::string name;
  std::string image;
  std::string container;  ///< with `pod` and `pod_namespace`, the kubelet's three labels
  std::string pod;
  std::string pod_namespace;
  /// Ready to export: container_label_* and container_env_*, with valid and distinct names.
  LabelSet labels;
  /// The runtime's labels that the settings keep out of `labels`, under their original keys.
  /// perf.extra can match on them.
  LabelSet unexported_labels;
  /// The original keys of those entries in `labels` whose names to_label_name() has changed.
  std::vector<std::string> keys;
  std::string_view runtime;  ///< "docker", "containerd", "crio" or "podman"; empty for a pod

  Health health = Health::unchecked;
  /// When `health` becomes unknown, unless the runtime has recorded a check's result by then.
  std::optional<std::chrono::system_clock::time_point> health_overdue;
  std::optional<std::chrono::system_clock::time_point> created;
  std::optional<std::chrono::system_clock::time_point> started;
  uint64_t cpu_shares = 0;  ///< as set at the container's creation; 0 if not set or unknown
  /// Whether Docker manages the container. A restart then keeps the ID and changes `restartcount`.
  bool is_docker = false;
  int pid = 0;                   ///< the first process, in the host's PID namespace; 0 if unknown
  bool reports_network = false;  ///< false if it shares a sandbox's or other container's network
  /// The writable layer, then the logs, as paths that this process can open. Empty if unknown.
  std::vector<std::string> writable_directories;
  /// The layer's path on the host, if the layer is known but not visible to this process.
  std::string hidden_layer;
  /// The host path of the file in which Docker or Podman keeps the ContainerStatus.
  std::string status_file;
  bool has_default_parent = false;  ///< dockerd chose the cgroup's parent
  /// The host path of the directory with the runtime's volumes, and the names of those volumes that
  /// the container mounts.
  std::string volume_store;
  std::vector<std::string> volumes;
  /// For a pod, the kubelet's directories for its volumes and for its logs. These too are paths
  /// that this process can open, or empty if unknown.
  std::string pod_directory;
  std::string pod_log_directory;

  /// Whether this is one of the containers in a pod's spec, rather than the pod's sandbox.
  bool is_application() const { return !container.empty() && container != kSandboxName; }
  /// The value of the runtime's label `key`, exported or not. Empty if there is no such label.
  std::string_view label(std::string_view key) const;

  bool operator==(const Container&) const = default;
};

}  // namespace cgmeter
