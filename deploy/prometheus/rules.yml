# Recording rules: one series for each container, on Kubernetes and on plain Docker hosts.
# `cgmeter rules` prints further ones, for the named groups' formulas.
#
# Only a container has a `name`, so its pod and the other cgroups above it are not counted again.
# The kubelet may export the same families. A container's `id` is the same in every job, so
# `or on (id)` takes the container from the job "cgmeter" if that job has the family, and `topk`
# keeps only one of the other jobs.
groups:
  - name: cgmeter-containers
    rules:
      - record: container:cpu_usage_seconds:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_cpu_usage_seconds_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_cpu_usage_seconds_total{job!="cgmeter", name!=""}[5m])))

      - record: container:cpu_cfs_periods:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_cpu_cfs_periods_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_cpu_cfs_periods_total{job!="cgmeter", name!=""}[5m])))

      - record: container:cpu_cfs_throttled_periods:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_cpu_cfs_throttled_periods_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_cpu_cfs_throttled_periods_total{job!="cgmeter", name!=""}[5m])))

      # An idle container has no periods, and so no ratio.
      - record: container:cpu_cfs_throttled_periods:ratio_rate5m
        expr: container:cpu_cfs_throttled_periods:rate5m / (container:cpu_cfs_periods:rate5m > 0)

      - record: container:memory_working_set_bytes:max
        expr: |
          topk by (node, id) (1, max by (job, instance, node, namespace, pod, container, name, id) (
            container_memory_working_set_bytes{job="cgmeter", name!=""}
            or on (id)
            container_memory_working_set_bytes{job!="cgmeter", name!=""}))

      - record: container:spec_memory_limit_bytes:max
        expr: |
          topk by (node, id) (1, max by (job, instance, node, namespace, pod, container, name, id) (
            container_spec_memory_limit_bytes{job="cgmeter", name!=""}
            or on (id)
            container_spec_memory_limit_bytes{job!="cgmeter", name!=""}))

      # A limit of 0 means none.
      - record: container:memory_working_set_per_limit:ratio
        expr: |
          container:memory_working_set_bytes:max
            / ignoring (job, instance) (container:spec_memory_limit_bytes:max > 0)

      - record: container:pressure_cpu_waiting_seconds:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_pressure_cpu_waiting_seconds_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_pressure_cpu_waiting_seconds_total{job!="cgmeter", name!=""}[5m])))

      - record: container:pressure_memory_waiting_seconds:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_pressure_memory_waiting_seconds_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_pressure_memory_waiting_seconds_total{job!="cgmeter", name!=""}[5m])))

      - record: container:pressure_io_waiting_seconds:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_pressure_io_waiting_seconds_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_pressure_io_waiting_seconds_total{job!="cgmeter", name!=""}[5m])))

      # Per device, because a logical volume and the disk below it report the same bytes.
      - record: container_device:fs_reads_bytes:rate5m
        expr: |
          topk by (node, id, device) (1, sum by (job, instance, node, namespace, pod, container, name, id, device) (
            rate(container_fs_reads_bytes_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_fs_reads_bytes_total{job!="cgmeter", name!=""}[5m])))

      - record: container_device:fs_writes_bytes:rate5m
        expr: |
          topk by (node, id, device) (1, sum by (job, instance, node, namespace, pod, container, name, id, device) (
            rate(container_fs_writes_bytes_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_fs_writes_bytes_total{job!="cgmeter", name!=""}[5m])))

      # A pod's traffic is reported on its pause container.
      - record: container:network_receive_bytes:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_network_receive_bytes_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_network_receive_bytes_total{job!="cgmeter", name!=""}[5m])))

      - record: container:network_transmit_bytes:rate5m
        expr: |
          topk by (node, id) (1, sum by (job, instance, node, namespace, pod, container, name, id) (
            rate(container_network_transmit_bytes_total{job="cgmeter", name!=""}[5m])
            or on (id)
            rate(container_network_transmit_bytes_total{job!="cgmeter", name!=""}[5m])))

  - name: cgmeter-counters
    rules:
      - record: container_event:perf_events:rate5m
        expr: |
          sum by (job, instance, node, namespace, pod, container, name, id, event) (
            rate(container_perf_events_total{job="cgmeter", name!=""}[5m]))
          unless on (instance, id, event)
          sum by (instance, id, event) (
            rate(container_perf_events_running_seconds_total{job="cgmeter", name!=""}[5m])) == 0

      # The share of a container's CPU time for which a hardware event had a counter.
      - record: container_event:perf_events_running_per_enabled:ratio_rate5m
        expr: |
          sum by (job, instance, node, namespace, pod, container, name, id, event) (
            rate(container_perf_events_running_seconds_total{job="cgmeter", name!=""}[5m]))
          /
          (sum by (job, instance, node, namespace, pod, container, name, id, event) (
            rate(container_perf_events_enabled_seconds_total{job="cgmeter", name!=""}[5m])) > 0)

  # For every cgroup. Each kill is attributed once: to the victim's cgroup or, if that was removed,
  # possibly to an ancestor.
  - name: cgmeter-oom
    rules:
      # Drops `instance`, which changes when cgmeter's pod is replaced. A target that has no
      # `node` label gets its instance as `node`.
      - record: job_cgroup:oom_events:total
        expr: |
          max by (job, node, namespace, pod, container, name, id) (
            label_replace(
              label_join(container_oom_events_total, "node", ";", "node", "instance"),
              "node", "$1", "node", ";?([^;]*).*"))

      # A container that is killed before its first scrape starts at 1, where increase() sees
      # nothing. So a new series counts from 0, and increase() handles only counter resets.
      - record: job_cgroup:oom_events:increase10m
        expr: |
          max_over_time(job_cgroup:oom_events:total[10m])
            - (last_over_time(job_cgroup:oom_events:total[1h] offset 10m)
               or 0 * max_over_time(job_cgroup:oom_events:total[10m])) > 0
          or round(increase(job_cgroup:oom_events:total[10m]))

      - record: cgroup:oom_events:increase10m
        expr: |
          max without (job) (
            job_cgroup:oom_events:increase10m{job="cgmeter"}
            or on (id)
            job_cgroup:oom_events:increase10m{job!="cgmeter"})
