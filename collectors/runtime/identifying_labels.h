#pragma once

#include <array>
#include <string_view>

namespace cgmeter {

/// The container labels that are exported by default: those by which orchestrators name a
/// container, and those that public dashboards select on. Any other label may hold a secret.
/// These are whole keys and not prefixes, because other keys with the same prefixes hold host paths
/// and JSON.
inline constexpr auto kIdentifyingLabels = std::to_array<std::string_view>({
    // Compose, with Docker, Podman or nerdctl
    "com.docker.compose.project",
    "com.docker.compose.service",
    "com.docker.compose.container-number",
    "com.docker.compose.oneoff",
    "io.podman.compose.project",
    "io.podman.compose.service",
    "PODMAN_SYSTEMD_UNIT",
    "nerdctl/name",
    // Swarm
    "com.docker.stack.namespace",
    "com.docker.swarm.node.id",
    "com.docker.swarm.service.id",
    "com.docker.swarm.service.name",
    "com.docker.swarm.task.id",
    "com.docker.swarm.task.name",
    // Kubernetes
    "io.cri-containerd.kind",
    "io.kubernetes.container.name",
    "io.kubernetes.pod.name",
    "io.kubernetes.pod.namespace",
    "io.kubernetes.pod.uid",
    // Amazon ECS
    "com.amazonaws.ecs.cluster",
    "com.amazonaws.ecs.container-name",
    "com.amazonaws.ecs.task-arn",
    "com.amazonaws.ecs.task-definition-family",
    "com.amazonaws.ecs.task-definition-version",
    // Nomad
    "com.hashicorp.nomad.alloc_id",
    "com.hashicorp.nomad.job_id",
    "com.hashicorp.nomad.job_name",
    "com.hashicorp.nomad.namespace",
    "com.hashicorp.nomad.node_id",
    "com.hashicorp.nomad.node_name",
    "com.hashicorp.nomad.parent_job_id",
    "com.hashicorp.nomad.task_group_name",
    "com.hashicorp.nomad.task_name",
    // Smaller platforms
    "com.dokku.app-name",
    "com.dokku.process-type",
    "coolify.environmentName",
    "coolify.projectName",
    "coolify.resourceName",
    "io.balena.service-name",
    "io.rancher.container.name",
    "MESOS_TASK_ID",
    // dockprom's dashboards tell its own containers from the user's by this label.
    "org.label-schema.group",
    // cAdvisor adds this label to a container that has been restarted.
    "restartcount",
});

}  // namespace cgmeter
