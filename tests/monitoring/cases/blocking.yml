rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-counters, cgmeter-contention, cgmeter-container-alerts]
tests:
  - name: a neighbour on the disk is named with its victim
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/db", name="db", kind="container", workload="db"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+3x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", cause="io"}', values: 0+54x40}
      - {series: 'container_io_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", neighbor="backup", neighbor_id="/docker/backup"}', values: 0+45x40}
      - {series: 'container_io_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", neighbor="logger", neighbor_id="/docker/logger"}', values: 0+1x40}
    alert_rule_test:
      - eval_time: 20m
        alertname: ContainerDiskNeighbor
        exp_alerts:
          - exp_labels:
              {severity: info, job: cgmeter, instance: h, id: /docker/db, name: db, kind: container, workload: db, neighbor: backup, neighbor_id: /docker/backup}
            exp_annotations:
              summary: backup keeps db from its disk on h.
              description: Its threads wait 0.75 seconds a second for I/O because of that neighbour. `cgmeter why` says what would help.
    promql_expr_test:
      - expr: round(60 * sum(workload_cause:blocked_seconds:rate5m))
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 54}
      - expr: round(60 * sum(workload_neighbor:io_wait_seconds:rate5m))
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 46}

  - name: thrashing that the kernel books as I/O fires, with the evictor
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/db", name="db", kind="container", workload="db"}', values: 1x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", cause="io"}', values: 0+42x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", cause="reclaim"}', values: 0+3x40}
      - {series: 'container_memory_workingset_refault_file_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+780000x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+0x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+0.1x40}
      - {series: 'container_memory_evicted_by_neighbor_bytes_total{job="cgmeter", instance="h", id="/docker/db", name="db", neighbor="backup", neighbor_id="/docker/backup"}', values: 0+3000000000x40}
      - {series: 'container_memory_evicted_by_neighbor_bytes_total{job="cgmeter", instance="h", id="/docker/db", name="db", neighbor="other"}', values: 0+120000000x40}
    alert_rule_test:
      - eval_time: 20m
        alertname: ContainerThrashing
        exp_alerts:
          - exp_labels:
              {severity: warning, job: cgmeter, instance: h, id: /docker/db, name: db, kind: container, workload: db, neighbor: backup, neighbor_id: /docker/backup}
            exp_annotations:
              summary: db is thrashing on h.
              description: Its threads stall 0.75 seconds a second, as pages that it needs are reclaimed and read back. backup takes its page cache. `cgmeter why` says whose limit that is.
    promql_expr_test:
      - expr: round(60 * sum(workload:memory_stalled_seconds:rate5m))
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 45}
      - expr: round(sum(workload_neighbor:memory_evicted_bytes:rate5m))
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 52000000}

  - name: beside the kubelet, the refaults are the kubelet's
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/db", name="db", kind="container", workload="db"}', values: 1x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", cause="io"}', values: 0+42x40}
      - {series: 'container_memory_workingset_refault_file_total{job="kubelet", instance="k", id="/docker/db", name="db"}', values: 0+780000x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="kubelet", instance="k", id="/docker/db", name="db"}', values: 0+0x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="kubelet", instance="k", id="/docker/db", name="db"}', values: 0+30x40}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/copy", name="copy", kind="container", workload="copy"}', values: 1x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/copy", name="copy", cause="reclaim"}', values: 0+30x40}
      - {series: 'container_memory_workingset_refault_file_total{job="kubelet", instance="k", id="/docker/copy", name="copy"}', values: 0+0x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="kubelet", instance="k", id="/docker/copy", name="copy"}', values: 0+0x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="kubelet", instance="k", id="/docker/copy", name="copy"}', values: 0+30x40}
    promql_expr_test:
      - expr: count by (workload) (ALERTS{alertname="ContainerThrashing", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{workload="db"}', value: 1}

  - name: a frozen workload, and one on a hung mount
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/web", name="web", kind="container", workload="web"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/web", name="web"}', values: 0+0x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/web", name="web", cause="stopped"}', values: 0+240x40}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/files", name="files", kind="container", workload="files"}', values: 1x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/files", name="files", cause="kernel"}', values: 0+60x40}
    alert_rule_test:
      - eval_time: 20m
        alertname: ContainerBlocked
        exp_alerts:
          - exp_labels:
              {severity: info, job: cgmeter, instance: h, id: /docker/web, name: web, kind: container, workload: web, cause: stopped}
            exp_annotations:
              summary: web is frozen or stopped on h.
              description: On average 4.0 of its threads are. `cgmeter why` says more.
          - exp_labels:
              {severity: info, job: cgmeter, instance: h, id: /docker/files, name: files, kind: container, workload: files, cause: kernel}
            exp_annotations:
              summary: files is blocked in the kernel on h.
              description: On average 1.0 of its threads are. `cgmeter why` says more.

  - name: healthy users of a disk fire nothing
    interval: 1m
    input_series:
      # It is alone on its disk.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/fio", name="fio", kind="container", workload="fio"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/fio", name="fio"}', values: 0+20x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/fio", name="fio", cause="io"}', values: 0+40x40}
      # Neighbours cause little of its wait.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/db", name="db", kind="container", workload="db"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+6x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", cause="io"}', values: 0+120x40}
      - {series: 'container_io_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db", neighbor="fio", neighbor_id="/docker/fio"}', values: 0+12x40}
      # It reads some pages again, and far more for the first time.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/scan", name="scan", kind="container", workload="scan"}', values: 1x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/scan", name="scan", cause="io"}', values: 0+50x40}
      - {series: 'container_memory_workingset_refault_file_total{job="cgmeter", instance="h", id="/docker/scan", name="scan"}', values: 0+120000x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="cgmeter", instance="h", id="/docker/scan", name="scan"}', values: 0+0x40}
      - {series: 'container_fs_reads_bytes_total{job="cgmeter", instance="h", id="/docker/scan", name="scan", device="/dev/sda"}', values: 0+6000000000x40}
      - {series: 'container_fs_writes_bytes_total{job="cgmeter", instance="h", id="/docker/scan", name="scan", device="/dev/sda"}', values: 0+0x40}
      # Its many threads share a lock in the kernel.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/big", name="big", kind="container", workload="big"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/big", name="big"}', values: 0+1800x40}
      - {series: 'container_blocked_seconds_total{job="cgmeter", instance="h", id="/docker/big", name="big", cause="kernel"}', values: 0+60x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertname=~"Container.*"}', eval_time: 30m}
      - expr: count(workload_cause:blocked_seconds:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 4}
