rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-counters, cgmeter-oom, cgmeter-container-alerts]
tests:
  - name: a container that lived between two scrapes counts for five minutes, on an empty host
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/j", name="job"}', values: _x10 2 2 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker"}', values: 0x9 2x10}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 9m
        exp_samples: []
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 10m
        exp_samples:
          - {labels: '{workload="job"}', value: 2}
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 14m
        exp_samples:
          - {labels: '{workload="job"}', value: 2}
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 15m
        exp_samples: []
      - expr: sum(job_workload:cpu_usage_seconds:total)
        eval_time: 11m
        exp_samples:
          - {labels: '{}', value: 2}
      - expr: sum(job_workload:cpu_usage_seconds:delta)
        eval_time: 11m
        exp_samples:
          - {labels: '{}', value: 0}
      - expr: sum(job_workload:exporter_start_time_seconds:max)
        eval_time: 11m
        exp_samples:
          - {labels: '{}', value: -9000}
      - expr: sum(job_instance:exporter_start_time_seconds:max)
        eval_time: 11m
        exp_samples:
          - {labels: '{}', value: -9000}

  - name: a timer goes on after a gap, and starts anew after an hour
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x200}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/backup.service"}', values: _x10 2 2 stale _x27 5 5 stale _x62 7 7 stale}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 11m
        exp_samples:
          - {labels: '{workload="backup.service"}', value: 2}
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 41m
        exp_samples:
          - {labels: '{workload="backup.service"}', value: 3}
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 106m
        exp_samples:
          - {labels: '{workload="backup.service"}', value: 7}

  - name: a timer starts anew with cgmeter, above or below its last value
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x19 1190x30}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x200}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/backup.service"}', values: _x10 2 2 stale _x17 3 3 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/j", name="job"}', values: _x10 2 2 stale _x17 1 1 stale}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 31m
        exp_samples:
          - {labels: '{workload="backup.service"}', value: 3}
          - {labels: '{workload="job"}', value: 1}

  - name: when Prometheus starts, nothing that ran before counts
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: _x10 -9000x20}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: _x10 0x20}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web"}', values: _x10 1x20}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: _x10 -8000x20}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: _x10 5000+60x20}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/e", name="ended"}', values: _x10 7000 7000 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/j", name="job"}', values: _x12 2 2 stale}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 10m
        exp_samples: []
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 12m
        exp_samples:
          - {labels: '{workload="web"}', value: 120}
          - {labels: '{workload="job"}', value: 2}
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 20m
        exp_samples:
          - {labels: '{workload="web"}', value: 300}

  - name: when cgmeter restarts, a container that had been continued doesn't count from 0
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x9 590x20}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x200}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web"}', values: 1x30}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 9000+60x9 5000+60x20}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x30}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 5000+60x30}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 12m
        exp_samples:
          - {labels: '{workload="web"}', value: 240}
          - {labels: '{workload="nginx.service"}', value: 300}

  - name: a failed scrape loses nothing, and a long outage isn't put into five minutes
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x9 stale -9000x9 stale _x19 -9000x9}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x9 stale 0x9 stale _x19 0x9}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/j", name="job"}', values: _x11 2 stale}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web"}', values: 1x9 stale 1x9 stale _x19 1x9}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+60x9 stale 660+60x9 stale _x19 2460+60x9}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 12m
        exp_samples:
          - {labels: '{workload="web"}', value: 300}
          - {labels: '{workload="job"}', value: 2}
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 42m
        exp_samples:
          - {labels: '{workload="web"}', value: 60}

  - name: each restart by Docker's policy counts from 0, and a renamed container doesn't
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x200}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web", container_label_restartcount="0"}', values: 1x9 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web", container_label_restartcount="0"}', values: -8000x9 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web", container_label_restartcount="0"}', values: 5000x9 5004 5004 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web", container_label_restartcount="1"}', values: _x10 2 2 stale}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web", container_label_restartcount="2"}', values: _x10 1x9}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web", container_label_restartcount="2"}', values: _x10 590x9}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web", container_label_restartcount="2"}', values: _x10 10+10x9}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/r", name="renamed", kind="container", workload="renamed"}', values: _x10 1x9}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/r", name="renamed"}', values: _x10 -8000x9}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/r", name="renamed"}', values: _x10 5000+1x9}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 12m
        exp_samples:
          - {labels: '{workload="web"}', value: 36}
          - {labels: '{workload="renamed"}', value: 2}

  - name: a short service isn't counted beside what ran inside it
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="cgmeter", instance="h"}', values: -9000x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0x200}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x200}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/user.slice/user@0.service"}', values: _x10 3 3 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/user.slice/user@0.service/app.slice/backup.service"}', values: _x10 3 3 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/job.service"}', values: _x10 2 2 stale}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/job.service/libpod-payload-j", name="job"}', values: _x10 2 2 stale}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:increase5m > 0)
        eval_time: 11m
        exp_samples:
          - {labels: '{workload="backup.service"}', value: 3}
          - {labels: '{workload="job"}', value: 2}
