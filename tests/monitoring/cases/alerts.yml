rule_files: [../../../deploy/prometheus/rules.yml, ../../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
group_eval_order: [cgmeter-containers, cgmeter-oom, cgmeter-container-alerts]
tests:
  - name: an idle container and one that barely wakes fire nothing
    interval: 1m
    input_series:
      - {series: 'up{job="cgmeter"}', values: 1+0x30}
      - {series: 'cgmeter_cgroups_skipped{job="cgmeter", reason="limit"}', values: 0+0x30}
      - {series: 'cgmeter_collector_success{job="cgmeter", collector="cpu"}', values: 1+0x30}
      - {series: 'cgmeter_config_last_reload_successful{job="cgmeter"}', values: 1+0x30}
      - {series: 'container_oom_events_total{job="cgmeter", id="/idle", name="idle"}', values: 0+0x30}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", id="/idle", name="idle"}', values: 9+0x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", id="/idle", name="idle"}', values: 9+0x30}
      - {series: 'container_perf_events_scaling_ratio{job="cgmeter", id="/idle", name="idle", event="cycles"}', values: 0+0x30}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", id="/idle", name="idle", event="cycles"}', values: 0+0x30}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", id="/idle", name="idle", event="cycles"}', values: 0+0x30}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", id="/rare", name="rare"}', values: 0+2x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", id="/rare", name="rare"}', values: 0+1x30}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", id="/rare", name="rare", event="cycles"}', values: 0+0.001x30}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", id="/rare", name="rare", event="cycles"}', values: 0+0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[30m])', eval_time: 30m, exp_samples: []}

  - name: a target that is down, but not one that restarts or another job's
    interval: 1m
    input_series:
      - {series: 'up{job="cgmeter", instance="a", node="n1"}', values: 1 0+0x10}
      - {series: 'up{job="cgmeter", instance="b", node="n2"}', values: 1 1 1 1 1 0 0 1+0x5}
      - {series: 'up{job="kubelet", instance="c", node="n2"}', values: 0+0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: CgmeterDown}
      - eval_time: 6m
        alertname: CgmeterDown
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, instance: a, node: n1}
            exp_annotations:
              summary: Prometheus can't scrape cgmeter on n1.
              description: Prometheus's targets page has the error, and cgmeter's log may have its cause.
      - {eval_time: 11m, alertname: CgmeterMissing}

  - name: no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="kubelet"}', values: 1+0x15}
    alert_rule_test:
      - eval_time: 11m
        alertname: CgmeterMissing
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter}
            exp_annotations:
              summary: Prometheus has no target in the job "cgmeter".
              description: Check service discovery, and the job's name.

  - name: a node that counts nothing, but not one that is told not to or counts only uncore events
    interval: 1m
    input_series:
      - {series: 'cgmeter_collector_success{job="cgmeter", instance="a", node="refused", collector="perf"}', values: 1+0x30}
      - {series: 'container_perf_events_total{job="cgmeter", instance="a", node="refused", id="/", event="cpu-clock"}', values: _x24 0+60x5}
      - {series: 'cgmeter_collector_success{job="cgmeter", instance="b", node="counts", collector="perf"}', values: 1+0x30}
      - {series: 'container_perf_events_total{job="cgmeter", instance="b", node="counts", id="/", event="cpu-clock"}', values: 0+60x30}
      - {series: 'cgmeter_collector_success{job="cgmeter", instance="c", node="uncore", collector="perf"}', values: 1+0x30}
      - {series: 'container_perf_uncore_events_total{job="cgmeter", instance="c", node="uncore", id="/", event="cas"}', values: 0+60x30}
      - {series: 'cgmeter_collector_success{job="cgmeter", instance="d", node="off", collector="cpu"}', values: 1+0x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: CgmeterCountsNothing}
      - eval_time: 16m
        alertname: CgmeterCountsNothing
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, instance: a, node: refused}
            exp_annotations:
              summary: cgmeter counts no perf events on refused.
              description: >-
                Run `cgmeter check` there, or read the start of its log: both name the cause and
                the fix. If that is intended, set --no-collector.perf.
      - {eval_time: 26m, alertname: CgmeterCountsNothing}

  - name: one alert for a starved event, and none for one that takes turns
    interval: 1m
    input_series:
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", instance="h", id="/a", event="cycles"}', values: 0+60x30}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", instance="h", id="/a", event="cycles"}', values: 0+0x30}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", instance="h", id="/b", event="cycles"}', values: 0+60x30}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", instance="h", id="/b", event="cycles"}', values: 0+1x30}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", instance="h", id="/a", event="branches"}', values: 0+60x30}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", instance="h", id="/a", event="branches"}', values: 0+10x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: CgmeterCountersStarved}
      - eval_time: 20m
        alertname: CgmeterCountersStarved
        exp_alerts:
          - exp_labels: {severity: warning, instance: h, event: cycles}
            exp_annotations:
              summary: cycles rarely gets a counter on h.
              description: >-
                It was measured less than 5% of the time in 2 of the cgroups. Count fewer events,
                or stop the profiler that holds the counters.

  - name: skipped cgroups, a failing collector and refused settings
    interval: 1m
    input_series:
      - {series: 'cgmeter_cgroups_skipped{job="cgmeter", node="n1", reason="descriptors"}', values: 12+0x20}
      - {series: 'cgmeter_cgroups_skipped{job="cgmeter", node="n1", reason="limit"}', values: 3+0x20}
      - {series: 'cgmeter_collector_success{job="cgmeter", node="n1", collector="perf"}', values: 0+0x20}
      - {series: 'cgmeter_collector_success{job="cgmeter", node="n1", collector="cpu"}', values: 1+0x14 0 0 1}
      - {series: 'cgmeter_config_last_reload_successful{job="cgmeter", node="n1"}', values: 0+0x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: CgmeterCgroupsSkipped
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, node: n1, reason: descriptors}
            exp_annotations:
              summary: cgmeter leaves out 12 of the cgroups on n1.
              description: Raise --perf.max-descriptors, or use --perf.backend=bpf.
          - exp_labels: {severity: warning, job: cgmeter, node: n1, reason: limit}
            exp_annotations:
              summary: cgmeter leaves out 3 of the cgroups on n1.
              description: Raise --cgroup.max-tracked, or find what makes so many cgroups.
      - eval_time: 16m
        alertname: CgmeterCollectorFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, node: n1, collector: perf}
            exp_annotations:
              summary: The perf collector fails on n1.
              description: cgmeter's log names the cause.
      - eval_time: 16m
        alertname: CgmeterReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: cgmeter, node: n1}
            exp_annotations:
              summary: cgmeter refused its new settings on n1.
              description: It runs with the old ones, and won't start again until the new ones are fixed.

  - name: a throttled container fires once, for neither its pod nor the second job
    interval: 1m
    input_series:
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", node="n1", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+600x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", node="n1", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+300x30}
      - {series: 'container_cpu_cfs_periods_total{job="kubelet", node="n1", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+600x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="kubelet", node="n1", id="/p/a", name="a", namespace="shop", pod="cart-0", container="app"}', values: 0+300x30}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", node="n1", id="/p", namespace="shop", pod="cart-0"}', values: 0+600x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", node="n1", id="/p", namespace="shop", pod="cart-0"}', values: 0+300x30}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+600x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+600x30}
      - {series: 'container_cpu_cfs_periods_total{job="cgmeter", instance="h", id="/docker/m", name="mild"}', values: 0+600x30}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="cgmeter", instance="h", id="/docker/m", name="mild"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: ContainerCPUThrottled}
      - eval_time: 20m
        alertname: ContainerCPUThrottled
        exp_alerts:
          - exp_labels: {severity: info, job: cgmeter, node: n1, id: /p/a, name: a, namespace: shop, pod: cart-0, container: app}
            exp_annotations:
              summary: shop/cart-0/app is throttled on n1.
              description: It reached its CPU limit in 50% of the periods in which it ran.
          - exp_labels: {severity: info, job: cgmeter, instance: h, id: /docker/w, name: web}
            exp_annotations:
              summary: web is throttled on h.
              description: It reached its CPU limit in 100% of the periods in which it ran.
