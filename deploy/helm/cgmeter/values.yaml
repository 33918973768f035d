image:
  # Where you pushed the image: REGISTRY/cgmeter.
  repository: cgmeter
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Also export the families that the kubelet's cAdvisor has. Stop scraping those from the kubelet,
# or every sum over them doubles.
replaceCadvisor: false

# Grant CAP_SYS_ADMIN, for nodes where CAP_PERFMON is not enough: kernel.perf_event_paranoid is 3 or
# more, as on Debian and Ubuntu, or the runtime's seccomp profile requires it for perf_event_open.
sysAdmin: false

# Use the bpf backend for hardware events too, on nodes with too many CPUs and cgroups for the cgroup
# backend's file descriptor budget.
bpf: false

# The daemon's config file, whose keys are the flags' names. A change restarts the pods. A collector
# or backend that is set here overrides the replaceCadvisor and bpf values.
config:
  runtime:
    all-labels: false
extraArgs: []

port: 8080

# TLS and basic auth: a Secret with the key web.yml and the files that it names.
webConfig:
  secretName: ""
  # Set this if web.yml turns TLS on, so that the probes and the PodMonitor use HTTPS.
  tls: false

# The runtimes' state directories on the nodes, by volume name; null removes an entry. A missing
# directory is created empty. Don't list a directory that contains a runtime's API socket.
runtimeDirectories:
  containerd-tasks: /run/containerd/io.containerd.runtime.v2.task
  containerd-database: /var/lib/containerd/io.containerd.metadata.v1.bolt
  k3s-tasks: /run/k3s/containerd/io.containerd.runtime.v2.task
  crio-containers: /run/containers/storage/overlay-containers
  docker-containers: /var/lib/docker/containers

# Measure containers' writable layers and pods' ephemeral storage. This turns the filesystem
# collector on, grants CAP_DAC_OVERRIDE, and mounts these directories read-only. They hold every
# container's files, and every pod's secrets; cgmeter reads only names and sizes.
diskUsage:
  enabled: false
  directories:
    containerd-snapshots: /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots
    crio-layers: /var/lib/containers/storage/overlay
    kubelet-pods: /var/lib/kubelet/pods
    pod-logs: /var/log/pods

# For the Prometheus Operator.
podMonitor:
  enabled: false
  # The labels by which your Prometheus selects monitors, such as `release`.
  labels: {}
  # More fields of the endpoint, such as interval, tlsConfig or basicAuth.
  endpoint: {}

# Covers the process and its kernel memory at the default budgets: see docs/deploy.md.
resources:
  requests:
    cpu: 50m
    memory: 208Mi
  limits:
    memory: 320Mi

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
updateStrategy:
  rollingUpdate:
    maxUnavailable: 10%
