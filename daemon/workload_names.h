#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/reading.h"

/// The names by which people refer to a workload on the command line, for `why` and `stat` alike.
namespace cgmeter {

/// The labels by which Compose and Swarm name a container's service.
inline constexpr auto kServiceLabels =
    std::to_array<std::string_view>({"container_label_com_docker_compose_service",
                                     "container_label_com_docker_swarm_service_name"});

/// The workload's own name, and the names of its container, pod, unit or cgroup.
std::vector<std::string> names_of(const Identity& workload);

/// Whether `name` is one of names_of(), or a prefix of the container's ID. The wildcards * and ?
/// work.
bool has_name(const Identity& workload, const std::string& name);

/// "a/b/", "/a//b" and "/sys/fs/cgroup/a/b" are all "/a/b".
std::string id_of_path(std::string_view path, const std::string& cgroupfs);

/// The id of the cgroup that `name` refers to, if `name` has a slash or names a slice.
std::optional<std::string> id_if_path(const std::string& name, const std::string& cgroupfs);

/// Whether `name` selects the workload. `name` may be one that has_name() accepts; the name of the
/// pod's owner, the namespace or the Compose service; or the path of the workload's cgroup, of an
/// ancestor or of a descendant.
bool names_workload(const std::string& name, const Identity& workload, const std::string& cgroupfs);

/// Throws BadInput if a name fits no workload.
void expect_workloads(const std::vector<std::string>& names,
                      const std::vector<const Identity*>& workloads, const std::string& cgroupfs);
void expect_workloads(const std::vector<std::string>& names, const Reading& reading,
                      const std::string& cgroupfs);

}  // namespace cgmeter
