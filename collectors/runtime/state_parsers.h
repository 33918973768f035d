#pragma once

// Parsers of the runtimes' files. They do no I/O and accept any bytes. Where the result is an
// optional, it is empty for a file that is malformed or half written.

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "collectors/runtime/container.h"
#include "collectors/runtime/json_view.h"

namespace cgmeter {

/// A container as its runtime describes it, before export_container() applies settings and limits.
struct ContainerState {
  Container container;  ///< without `labels`
  StringMap labels;
  std::vector<std::string> environment;  ///< "NAME=value"
  bool lower_case_environment = false;   ///< as cAdvisor does for Docker and Podman
  std::string pod_directory;             ///< the kubelet's, on the host, if the mounts reveal it
  std::string health_log_directory;      ///< Podman's, on the host, if it is not the usual one

  /// Fills the kubelet's three labels from the runtime labels that the kubelet sets.
  void fill_kubernetes_names();
};

struct DockerState : ContainerState {
  std::string storage_driver;
};
/// containers/ID/config.v2.json.
std::optional<DockerState> parse_docker_config(std::string_view json);
/// Adds what only containers/ID/hostconfig.json holds. False if it is malformed.
bool apply_docker_host_config(std::string_view json, Container& container);
/// The data-root in daemon.json, or empty.
std::string parse_docker_data_root(std::string_view json);
/// The data-root that the mounts in a Docker container's OCI bundle reveal, or empty.
std::string parse_docker_bundle_root(std::string_view json, std::string_view id);

/// The config.json of containerd's OCI bundle.
std::optional<ContainerState> parse_containerd_bundle(std::string_view json, std::string_view id);

struct CrioState : ContainerState {
  std::string sandbox_id;  ///< empty for the sandbox itself
  std::string layer_directory;
  std::string log_directory;
};
/// The config.json of CRI-O's OCI bundle.
std::optional<CrioState> parse_crio_bundle(std::string_view json);

struct PodmanState : ContainerState {
  std::string layer_id;
};
/// The config.json of Podman's OCI bundle, and the containers.json that should list `id`.
std::optional<PodmanState> parse_podman_files(std::string_view bundle_json,
                                              std::string_view containers_json,
                                              std::string_view id);
/// Adds what only the container's record in Podman's database holds. False if it is malformed.
bool apply_podman_record(std::string_view json, ContainerState& state);
/// healthcheck.log.
std::optional<Container::Health> parse_podman_health(std::string_view json);

/// A health status as Docker and Podman write it.
Container::Health parse_health_status(std::string_view status);
/// 0 unless `text` is a process ID.
int parse_pid(std::string_view text);
/// RFC 3339. Nothing for Go's zero time, which means "never".
std::optional<std::chrono::system_clock::time_point> parse_timestamp(std::string_view text);
/// The string at a dotted `path` such as "storage.runroot". Empty if there is none.
Result<std::string> parse_toml_string(std::string_view toml, std::string_view path);
/// A user's home in /etc/passwd, or empty.
std::string parse_home_directory(std::string_view passwd, uid_t user);
/// The pod's names in the name of a directory in /var/log/pods; nothing unless its UID is `uid`.
std::optional<Container> parse_pod_log_directory(std::string_view name, std::string_view uid);

}  // namespace cgmeter
