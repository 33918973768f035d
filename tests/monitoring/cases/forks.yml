rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-counters, cgmeter-oom, cgmeter-container-alerts]
tests:
  - name: refusals fire whether the series rose or was born above 0, and then resolve
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x40}
      - {series: 'container_pids_events_max_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0x14 7x25}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web"}', values: _x15 1x25}
      - {series: 'container_pids_events_max_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: _x15 3x25}
      - {series: 'container_pids_events_max_total{job="cgmeter", instance="h", id="/p", namespace="shop", pod="cart-0"}', values: 0x14 2x25}
      - {series: 'container_pids_events_max_total{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 14m, alertname: ContainerForksRefused}
      - eval_time: 16m
        alertname: ContainerForksRefused
        exp_alerts:
          - exp_labels: {severity: warning, node: h, id: /system.slice/nginx.service, kind: service, workload: nginx.service}
            exp_annotations:
              summary: nginx.service reached a limit of tasks on h.
              description: A pids limit refused 7 of its new processes and threads in the last 10 minutes.
          - exp_labels: {severity: warning, node: h, id: /docker/w, name: web}
            exp_annotations:
              summary: web reached a limit of tasks on h.
              description: A pids limit refused 3 of its new processes and threads in the last 10 minutes.
          - exp_labels: {severity: warning, node: h, id: /p, namespace: shop, pod: cart-0}
            exp_annotations:
              summary: shop/cart-0 reached a limit of tasks on h.
              description: A pids limit refused 2 of its new processes and threads in the last 10 minutes.
      - {eval_time: 27m, alertname: ContainerForksRefused}
    promql_expr_test:
      - expr: sum(job_cgroup:pids_events_max:total)
        eval_time: 16m
        exp_samples:
          - {labels: '{}', value: 12}
      - expr: sum(job_cgroup:pids_events_max:increase10m)
        eval_time: 16m
        exp_samples:
          - {labels: '{}', value: 12}
      - expr: sum(cgroup:pids_events_max:increase10m)
        eval_time: 16m
        exp_samples:
          - {labels: '{}', value: 12}

  - name: a series that goes on after a gap counts only its new refusals
    interval: 1m
    input_series:
      - {series: 'container_pids_events_max_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 5 5 stale _x27 5 5 6 6}
    alert_rule_test:
      - {eval_time: 31m, alertname: ContainerForksRefused}
      - eval_time: 32m
        alertname: ContainerForksRefused
        exp_alerts:
          - exp_labels: {severity: warning, node: h, id: /docker/w, name: web}
            exp_annotations:
              summary: web reached a limit of tasks on h.
              description: A pids limit refused 1 of its new processes and threads in the last 10 minutes.
