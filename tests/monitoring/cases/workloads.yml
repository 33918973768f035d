rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-counters, cgmeter-oom, cgmeter-container-alerts]
tests:
  - name: each workload once, and neither its parents nor its parts
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x10}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web"}', values: 1x10}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/lxc.payload.c", kind="container", workload="c"}', values: 1x10}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/machine.slice/m", kind="vm", workload="win"}', values: 1x10}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/slurm/j", kind="job", workload="slurm/123"}', values: 1x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+30x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+60x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/lxc.payload.c"}', values: 0+120x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/machine.slice/m"}', values: 0+180x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/slurm/j"}', values: 0+240x10}
      - {series: 'container_cpu_usage_seconds_total{job="kubelet", instance="k", id="/docker/w", name="web"}', values: 0+60x10}
      - {series: 'container_cpu_usage_seconds_total{job="kubelet", instance="k", id="/system.slice/nginx.service"}', values: 0+30x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/"}', values: 0+900x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice"}', values: 0+30x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service/worker"}', values: 0+30x10}
      # Inside a workload, and so none themselves.
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/lxc.payload.c/cron.service"}', values: 0+60x10}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/lxc.payload.c/cron.service"}', values: 0x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/lxc.payload.c/docker/d", name="inner"}', values: 0+60x10}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/lxc.payload.c/docker/d", name="inner"}', values: 0x10}
    promql_expr_test:
      - expr: sum by (kind, workload) (workload:cpu_usage_seconds:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{kind="service", workload="nginx.service"}', value: 0.5}
          - {labels: '{kind="container", workload="web"}', value: 1}
          - {labels: '{kind="container", workload="c"}', value: 2}
          - {labels: '{kind="vm", workload="win"}', value: 3}
          - {labels: '{kind="job", workload="slurm/123"}', value: 4}
      - expr: count(job_workload:info{job="cgmeter"})
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 5}

  - name: containers are named without container_workload_info, in either job
    interval: 1m
    input_series:
      - {series: 'container_cpu_usage_seconds_total{job="kubelet", instance="k", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+60x10}
      - {series: 'container_cpu_usage_seconds_total{job="kubelet", instance="k", id="/p/s", name="s", namespace="shop", pod="cart-0"}', values: 0+0x10}
      - {series: 'container_cpu_usage_seconds_total{job="kubelet", instance="k", id="/p", namespace="shop", pod="cart-0"}', values: 0+60x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+120x10}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0x10}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+30x10}
      - {series: 'container_perf_events_total{job="cgmeter", instance="h", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app", event="cpu-clock"}', values: 0+600x10}
    promql_expr_test:
      - expr: sum by (workload) (workload:cpu_usage_seconds:rate5m{kind="container"})
        eval_time: 10m
        exp_samples:
          - {labels: '{workload="shop/cart-0/app"}', value: 1}
          - {labels: '{workload="shop/cart-0"}', value: 0}
          - {labels: '{workload="web"}', value: 2}
      - expr: sum(workload:cpu_usage_seconds:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 3}
      - expr: sum by (workload) (workload_event:perf_events:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{workload="shop/cart-0/app"}', value: 10}

  - name: a service has every figure, and an alert that names it
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/system.slice/nginx.service", kind="service", workload="nginx.service"}', values: 1x20}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+600x20}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+258x20}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", instance="h", id="/system.slice"}', values: 0+600x20}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", instance="h", id="/system.slice"}', values: 0+600x20}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/docker/w", name="web", kind="container", workload="web"}', values: 1x20}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+600x20}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+300x20}
      - {series: 'container_memory_working_set_bytes{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 300x20}
      - {series: 'container_spec_memory_limit_bytes{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 400x20}
      - {series: 'container_pressure_cpu_waiting_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+15x20}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+30x20}
      - {series: 'container_pressure_io_waiting_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service"}', values: 0+45x20}
      - {series: 'container_fs_reads_bytes_total{job="cgmeter", instance="h", id="/system.slice/nginx.service", device="/dev/sda"}', values: 0+600x20}
      - {series: 'container_fs_writes_bytes_total{job="cgmeter", instance="h", id="/system.slice/nginx.service", device="/dev/sda"}', values: 0+1200x20}
      - {series: 'container_perf_events_total{job="cgmeter", instance="h", id="/system.slice/nginx.service", event="cpu-clock"}', values: 0+600x20}
      - {series: 'container_perf_events_total{job="cgmeter", instance="h", id="/system.slice/nginx.service", event="cycles"}', values: 0x20}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", instance="h", id="/system.slice/nginx.service", event="cycles"}', values: 0x20}
    promql_expr_test:
      - {expr: 'sum(workload:cpu_cfs_periods:rate5m{kind="service"})', eval_time: 20m, exp_samples: [{value: 10}]}
      - {expr: 'round(10 * sum(workload:cpu_cfs_throttled_periods:rate5m{kind="service"}))', eval_time: 20m, exp_samples: [{value: 43}]}
      - {expr: 'round(100 * sum(workload:cpu_cfs_throttled_periods:ratio_rate5m{kind="service"}))', eval_time: 20m, exp_samples: [{value: 43}]}
      - {expr: 'sum(workload:memory_working_set_bytes:max{kind="service"})', eval_time: 20m, exp_samples: [{value: 300}]}
      - {expr: 'sum(workload:spec_memory_limit_bytes:max{kind="service"})', eval_time: 20m, exp_samples: [{value: 400}]}
      - {expr: 'sum(workload:memory_working_set_per_limit:ratio{kind="service"})', eval_time: 20m, exp_samples: [{value: 0.75}]}
      - {expr: 'sum(workload:pressure_cpu_waiting_seconds:rate5m{kind="service"})', eval_time: 20m, exp_samples: [{value: 0.25}]}
      - {expr: 'sum(workload:pressure_memory_waiting_seconds:rate5m{kind="service"})', eval_time: 20m, exp_samples: [{value: 0.5}]}
      - {expr: 'sum(workload:pressure_io_waiting_seconds:rate5m{kind="service"})', eval_time: 20m, exp_samples: [{value: 0.75}]}
      - {expr: 'sum(workload_device:fs_reads_bytes:rate5m{kind="service"})', eval_time: 20m, exp_samples: [{value: 10}]}
      - {expr: 'sum(workload_device:fs_writes_bytes:rate5m{kind="service"})', eval_time: 20m, exp_samples: [{value: 20}]}
      - expr: sum by (event) (workload_event:perf_events:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{event="cpu-clock"}', value: 10}
    alert_rule_test:
      - eval_time: 20m
        alertname: ContainerCPUThrottled
        exp_alerts:
          - exp_labels: {severity: info, job: cgmeter, instance: h, id: /system.slice/nginx.service, kind: service, workload: nginx.service}
            exp_annotations:
              summary: nginx.service is throttled on h.
              description: It reached its CPU limit in 43% of the periods in which it ran.
          - exp_labels: {severity: info, job: cgmeter, instance: h, id: /docker/w, name: web}
            exp_annotations:
              summary: web is throttled on h.
              description: It reached its CPU limit in 50% of the periods in which it ran.

  - name: a service that goes on to start a container is not counted beside it
    interval: 1m
    input_series:
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/web.service", kind="service", workload="web.service"}', values: 1 1 stale}
      - {series: 'container_start_time_seconds{job="cgmeter", instance="h", id="/web.service"}', values: 0x5}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/web.service"}', values: 0 0 0+60x3}
      - {series: 'container_workload_info{job="cgmeter", instance="h", id="/web.service/c", name="web", kind="container", workload="web"}', values: _ _ 1x3}
      - {series: 'container_cpu_usage_seconds_total{job="cgmeter", instance="h", id="/web.service/c", name="web"}', values: _ _ 0+60x3}
    promql_expr_test:
      - expr: count by (workload) (workload:cpu_usage_seconds:rate5m)
        eval_time: 4m
        exp_samples:
          - {labels: '{workload="web"}', value: 1}
