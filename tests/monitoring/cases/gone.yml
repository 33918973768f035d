rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-counters, cgmeter-oom, cgmeter-container-alerts]
tests:
  - name: a container that stops fires for half an hour, also if it lingers
    interval: 1m
    input_series:
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/"}', values: 0x60 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/"}', values: 0+60x60 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+60x15 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+60x15 910 910 stale}
      # With --cgroup.linger-last-seen.
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/d", name="db"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/d", name="db"}', values: 0+60x15 910 910 stale}
    alert_rule_test:
      - {eval_time: 17m, alertname: ContainerGone}
      - eval_time: 18m
        alertname: ContainerGone
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, instance: h, name: web}
            exp_annotations:
              summary: web is gone from h.
              description: The container has stopped, and no other has taken its name.
          - exp_labels: {severity: warning, job: cgmeter, instance: h, name: db}
            exp_annotations:
              summary: db is gone from h.
              description: The container has stopped, and no other has taken its name.
      - eval_time: 44m
        alertname: ContainerGone
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, instance: h, name: web}
            exp_annotations:
              summary: web is gone from h.
              description: The container has stopped, and no other has taken its name.
          - exp_labels: {severity: warning, job: cgmeter, instance: h, name: db}
            exp_annotations:
              summary: db is gone from h.
              description: The container has stopped, and no other has taken its name.
      - {eval_time: 48m, alertname: ContainerGone}

  - name: pods, Swarm's tasks, services, short jobs and recreated or renamed containers fire nothing
    interval: 1m
    input_series:
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/"}', values: 0x40 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/"}', values: 0+60x40 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+60x15 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/s", name="s.1.x", container_label_com_docker_swarm_task_id="x"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/s", name="s.1.x", container_label_com_docker_swarm_task_id="x"}', values: 0+60x15 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+60x15 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/j", name="job"}', values: _x10 600x5 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/j", name="job"}', values: _x10 600+60x5 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+60x15 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w2", name="web"}', values: _x17 1020x23 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/w2", name="web"}', values: _x17 1020+60x23 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/r", name="before"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/r", name="before"}', values: 0+60x15 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/r", name="after"}', values: _x16 960x24 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/r", name="after"}', values: _x16 960+60x24 stale}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="ContainerGone", alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - name: a target that is down fires nothing
    interval: 1m
    input_series:
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/"}', values: 0+60x15 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0x15 stale}
      - {series: 'container_last_seen{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+60x15 stale}
    alert_rule_test:
      - {eval_time: 20m, alertname: ContainerGone}
