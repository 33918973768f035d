#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace cgmeter {

/// Which runtime's state to read for a container's cgroup.
enum class RuntimeHint { docker_or_containerd, docker, containerd, crio, podman, any };

inline constexpr size_t kShortRuntimeIdLength = 12;  ///< as `docker ps` prints it

/// `path` must be a container's cgroup, according to classify_cgroup().
RuntimeHint runtime_hint(std::string_view path);

/// The UID of the user to whom systemd has delegated the cgroup (user@UID.service). That user can
/// give the cgroup any name. 0 for a cgroup outside such a subtree.
uid_t delegated_user(std::string_view path);

/// Whether `path` is the kubelet's kubepods or one of its QoS classes, with either cgroup driver.
bool is_parent_of_pods(std::string_view path);

/// The linux.cgroupsPath that Docker gives the container `id` below the cgroup parent `parent`. A
/// `parent` that is a slice's name implies the systemd cgroup driver.
std::string docker_cgroups_path(std::string_view parent, std::string_view id);
/// The cgroup for an OCI bundle's linux.cgroupsPath, which is a path or SLICE:PREFIX:NAME. Empty
/// for a relative path, whose meaning depends on the runtime's own cgroup.
std::string cgroup_of_bundle(std::string_view cgroups_path);

/// "b" for "/a/b".
std::string_view last_component(std::string_view path);
/// "/a" for "/a/b".
std::string_view parent_cgroup(std::string_view path);

/// 64 lower-case hexadecimal digits: the ID of a container or of a layer.
bool is_runtime_id(std::string_view text);

}  // namespace cgmeter
