rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-counters, cgmeter-contention, cgmeter-container-alerts]
tests:
  - name: a noisy neighbour is named with its victim
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/redis", name="redis", kind="container", workload="redis"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/redis", name="redis"}', values: 0+15x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/redis", name="redis", cause="neighbor"}', values: 0+30x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/redis", name="redis", cause="self"}', values: 0+7.5x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/redis", name="redis", neighbor="encode", neighbor_id="/docker/encode"}', values: 0+22.5x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/redis", name="redis", neighbor="other"}', values: 0+7.5x40}
      - {series: 'container_cpu_wait_caused_seconds_total{job="cgmeter", instance="h", id="/docker/redis", name="redis"}', values: 0+15x40}
      - {series: 'container_cpu_peak_cores{job="cgmeter", instance="h", id="/docker/redis", name="redis"}', values: 1x16 3 1x22}
      - {series: 'container_memory_peak_working_set_bytes{job="cgmeter", instance="h", id="/docker/redis", name="redis"}', values: 100x16 900 100x22}
    alert_rule_test:
      - {eval_time: 10m, alertname: ContainerNoisyNeighbor}
      - eval_time: 20m
        alertname: ContainerNoisyNeighbor
        exp_alerts:
          - exp_labels:
              {severity: info, job: cgmeter, instance: h, id: /docker/redis, name: redis, kind: container, workload: redis, neighbor: encode, neighbor_id: /docker/encode}
            exp_annotations:
              summary: encode keeps redis from its CPU on h.
              description: Its threads wait 0.38 seconds a second behind that neighbour. `cgmeter why` says what would help.
    promql_expr_test:
      - expr: sum(workload_cause:cpu_wait_seconds:rate5m{workload="redis", cause="self"})
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 0.125}
      - expr: sum(workload_neighbor:cpu_wait_seconds:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 0.5}
      - expr: sum(workload:cpu_wait_caused_seconds:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 0.25}
      - expr: sum(workload:cpu_peak_cores:max5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 3}
      - expr: sum(workload:memory_peak_working_set_bytes:max5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 900}

  - name: beside the kubelet, a pod is named by its labels
    interval: 1m
    input_series:
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app", cause="neighbor"}', values: 0+30x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app", neighbor="batch/encode/ffmpeg", neighbor_id="/q/b"}', values: 0+30x40}
      - {series: 'container_cpu_wait_caused_seconds_total{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+30x40}
    promql_expr_test:
      - expr: count by (workload, neighbor) (ALERTS{alertname="ContainerNoisyNeighbor", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{workload="shop/cart-0/app", neighbor="batch/encode/ffmpeg"}', value: 1}

  - name: thrashing fires
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/db", name="db", kind="container", workload="db"}', values: 1x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+15x40}
      - {series: 'container_memory_workingset_refault_file_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+120000x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="cgmeter", instance="h", id="/docker/db", name="db"}', values: 0+0x40}
    alert_rule_test:
      - eval_time: 20m
        alertname: ContainerThrashing
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, instance: h, id: /docker/db, name: db, kind: container, workload: db}
            exp_annotations:
              summary: db is thrashing on h.
              description: Its threads stall 0.25 seconds a second, as pages that it needs are reclaimed and read back. `cgmeter why` says whose limit that is.
    promql_expr_test:
      - expr: round(sum(workload:memory_refaulted_pages:rate5m))
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 2000}

  - name: a healthy busy node fires nothing
    interval: 1m
    input_series:
      # Its waits are short beside its work.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/big", name="big", kind="container", workload="big"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/big", name="big"}', values: 0+480x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/big", name="big", cause="neighbor"}', values: 0+30x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/big", name="big", neighbor="spread", neighbor_id="/docker/spread"}', values: 0+30x40}
      # Its waits are behind many.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/spread", name="spread", kind="container", workload="spread"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/spread", name="spread"}', values: 0+15x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/spread", name="spread", cause="neighbor"}', values: 0+60x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/spread", name="spread", neighbor="big", neighbor_id="/docker/big"}', values: 0+15x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/spread", name="spread", neighbor="other"}', values: 0+45x40}
      # It runs at nice 19.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/nice", name="nice", kind="container", workload="nice"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/nice", name="nice"}', values: 0+1x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/nice", name="nice", cause="neighbor"}', values: 0+60x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/nice", name="nice", cause="self"}', values: 0+50x40}
      - {series: 'container_cpu_wait_low_priority_seconds_total{job="cgmeter", instance="h", id="/docker/nice", name="nice"}', values: 0+110x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/nice", name="nice", neighbor="big", neighbor_id="/docker/big"}', values: 0+60x40}
      # It hardly ever has work.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/quiet", name="quiet", kind="container", workload="quiet"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/quiet", name="quiet"}', values: 0+0.3x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/quiet", name="quiet", cause="neighbor"}', values: 0+1.2x40}
      - {series: 'container_cpu_wait_by_neighbor_seconds_total{job="cgmeter", instance="h", id="/docker/quiet", name="quiet", neighbor="big", neighbor_id="/docker/big"}', values: 0+1.2x40}
      # One reads old files again without stalling, and one streams through its cache.
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/cold", name="cold", kind="container", workload="cold"}', values: 1x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="cgmeter", instance="h", id="/docker/cold", name="cold"}', values: 0+0.6x40}
      - {series: 'container_memory_workingset_refault_file_total{job="cgmeter", instance="h", id="/docker/cold", name="cold"}', values: 0+120000x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="cgmeter", instance="h", id="/docker/cold", name="cold"}', values: 0+0x40}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/copy", name="copy", kind="container", workload="copy"}', values: 1x40}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="cgmeter", instance="h", id="/docker/copy", name="copy"}', values: 0+15x40}
      - {series: 'container_memory_workingset_refault_file_total{job="cgmeter", instance="h", id="/docker/copy", name="copy"}', values: 0+0x40}
      - {series: 'container_memory_workingset_refault_anon_total{job="cgmeter", instance="h", id="/docker/copy", name="copy"}', values: 0+0x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertname=~"Container.*"}', eval_time: 30m}
      - expr: count(workload_neighbor:cpu_wait_seconds:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 5}
      - expr: round(60 * sum(workload:cpu_wait_low_priority_seconds:rate5m))
        eval_time: 20m
        exp_samples:
          - {labels: '{}', value: 110}

  - name: threads that queue behind each other
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/web", name="web", kind="container", workload="web"}', values: 1x40}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/web", name="web"}', values: 0+60x40}
      - {series: 'container_cpu_wait_seconds_total{job="cgmeter", instance="h", id="/docker/web", name="web", cause="self"}', values: 0+180x40}
    alert_rule_test:
      - eval_time: 20m
        alertname: ContainerThreadsQueued
        exp_alerts:
          - exp_labels: {severity: info, job: cgmeter, instance: h, id: /docker/web, name: web, kind: container, workload: web}
            exp_annotations:
              summary: web has too few CPUs for its threads on h.
              description: They wait 3.00 seconds a second behind each other. Give it more CPUs, or have it run fewer threads at once.
