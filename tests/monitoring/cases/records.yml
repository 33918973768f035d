rule_files: [../../../deploy/prometheus/rules.yml]
evaluation_interval: 1m
tests:
  - name: each container is taken from one job, and no parent is
    interval: 1m
    input_series:
      # In both jobs, and for each CPU in cgmeter's. The kubelet's target has no node label.
      - series: container_cpu_usage_seconds_total{job="cgmeter", node="n1", id="/p/a", name="a", pod="p", cpu="cpu00"}
        values: 0+15x10
      - series: container_cpu_usage_seconds_total{job="cgmeter", node="n1", id="/p/a", name="a", pod="p", cpu="cpu01"}
        values: 0+15x10
      - series: container_cpu_usage_seconds_total{job="kubelet", id="/p/a", name="a", pod="p", cpu="total"}
        values: 0+31x10
      # In two jobs, neither of them cgmeter's.
      - series: container_cpu_usage_seconds_total{job="kubelet", node="n2", id="/q/b", name="b", pod="q"}
        values: 0+60x10
      - series: container_cpu_usage_seconds_total{job="cadvisor", node="n2", id="/q/b", name="b", pod="q"}
        values: 0+60x10
      # Two Docker hosts cloned from one image.
      - series: container_cpu_usage_seconds_total{job="cgmeter", node="d1", id="/docker/w", name="web"}
        values: 0+120x10
      - series: container_cpu_usage_seconds_total{job="cgmeter", node="d2", id="/docker/w", name="web"}
        values: 0+180x10
      - series: container_cpu_usage_seconds_total{job="cgmeter", node="n1", id="/p", pod="p"}
        values: 0+30x10
      - series: container_cpu_usage_seconds_total{job="cgmeter", node="n1", id="/"}
        values: 0+240x10
    promql_expr_test:
      - expr: sum by (node, id) (container:cpu_usage_seconds:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{node="n1", id="/p/a"}', value: 0.5}
          - {labels: '{node="n2", id="/q/b"}', value: 1}
          - {labels: '{node="d1", id="/docker/w"}', value: 2}
          - {labels: '{node="d2", id="/docker/w"}', value: 3}

  - name: ratios have no value for an idle or unlimited container
    interval: 1m
    input_series:
      - {series: 'container_cpu_cfs_periods_total{job="kubelet", id="/a", name="a"}', values: 0+600x10}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="kubelet", id="/a", name="a"}', values: 0+150x10}
      - {series: 'container_cpu_cfs_periods_total{job="kubelet", id="/idle", name="idle"}', values: 7+0x10}
      - {series: 'container_cpu_cfs_throttled_periods_total{job="kubelet", id="/idle", name="idle"}', values: 7+0x10}
      - {series: 'container_memory_working_set_bytes{job="kubelet", id="/a", name="a"}', values: 300+0x10}
      - {series: 'container_spec_memory_limit_bytes{job="cgmeter", id="/a", name="a"}', values: 400+0x10}
      - {series: 'container_memory_working_set_bytes{job="kubelet", id="/idle", name="idle"}', values: 0+0x10}
      - {series: 'container_spec_memory_limit_bytes{job="cgmeter", id="/idle", name="idle"}', values: 0+0x10}
    promql_expr_test:
      - expr: sum by (name) (container:cpu_cfs_periods:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{name="a"}', value: 10}, {labels: '{name="idle"}', value: 0}]
      - expr: sum by (name) (container:cpu_cfs_throttled_periods:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{name="a"}', value: 2.5}, {labels: '{name="idle"}', value: 0}]
      - expr: sum by (name) (container:cpu_cfs_throttled_periods:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{name="a"}', value: 0.25}]
      - expr: sum(container:memory_working_set_bytes:max)
        eval_time: 10m
        exp_samples: [{value: 300}]
      - expr: sum(container:spec_memory_limit_bytes:max)
        eval_time: 10m
        exp_samples: [{value: 400}]
      - expr: sum by (name) (container:memory_working_set_per_limit:ratio)
        eval_time: 10m
        exp_samples: [{labels: '{name="a"}', value: 0.75}]

  - name: pressure, block I/O and network, with a second job
    interval: 1m
    input_series:
      - {series: 'container_pressure_cpu_waiting_seconds_total{job="cgmeter", id="/a", name="a"}', values: 0+30x10}
      - {series: 'container_pressure_cpu_waiting_seconds_total{job="kubelet", id="/a", name="a"}', values: 0+30x10}
      - {series: 'container_pressure_memory_waiting_seconds_total{job="cgmeter", id="/a", name="a"}', values: 0+15x10}
      - {series: 'container_pressure_io_waiting_seconds_total{job="cgmeter", id="/a", name="a"}', values: 0+45x10}
      - {series: 'container_fs_reads_bytes_total{job="kubelet", id="/a", name="a", device="/dev/sda"}', values: 0+600x10}
      - {series: 'container_fs_reads_bytes_total{job="kubelet", id="/a", name="a", device="/dev/dm-0"}', values: 0+600x10}
      - {series: 'container_fs_writes_bytes_total{job="cgmeter", id="/a", name="a", device="/dev/sda"}', values: 0+1200x10}
      - {series: 'container_fs_writes_bytes_total{job="kubelet", id="/a", name="a", device="/dev/sda"}', values: 0+1200x10}
      - {series: 'container_network_receive_bytes_total{job="cgmeter", id="/a", name="a", interface="eth0"}', values: 0+60x10}
      - {series: 'container_network_receive_bytes_total{job="cgmeter", id="/a", name="a", interface="eth1"}', values: 0+120x10}
      - {series: 'container_network_receive_bytes_total{job="kubelet", id="/a", name="a", interface="eth0"}', values: 0+60x10}
      - {series: 'container_network_transmit_bytes_total{job="kubelet", id="/a", name="a", interface="eth0"}', values: 0+240x10}
    promql_expr_test:
      - {expr: sum(container:pressure_cpu_waiting_seconds:rate5m), eval_time: 10m, exp_samples: [{value: 0.5}]}
      - {expr: sum(container:pressure_memory_waiting_seconds:rate5m), eval_time: 10m, exp_samples: [{value: 0.25}]}
      - {expr: sum(container:pressure_io_waiting_seconds:rate5m), eval_time: 10m, exp_samples: [{value: 0.75}]}
      - expr: sum by (device) (container_device:fs_reads_bytes:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{device="/dev/sda"}', value: 10}, {labels: '{device="/dev/dm-0"}', value: 10}]
      - {expr: sum(container_device:fs_writes_bytes:rate5m), eval_time: 10m, exp_samples: [{value: 20}]}
      - {expr: sum(container:network_receive_bytes:rate5m), eval_time: 10m, exp_samples: [{value: 3}]}
      - {expr: sum(container:network_transmit_bytes:rate5m), eval_time: 10m, exp_samples: [{value: 4}]}

  - name: an event that had no counter has no rate, and an idle container no coverage
    interval: 1m
    input_series:
      - {series: 'container_perf_events_total{job="cgmeter", id="/a", name="a", event="cpu-clock"}', values: 0+600x10}
      - {series: 'container_perf_events_total{job="other", id="/a", name="a", event="cpu-clock"}', values: 0+600x10}
      - {series: 'container_perf_events_total{job="cgmeter", id="/", event="cpu-clock"}', values: 0+6000x10}
      - {series: 'container_perf_events_total{job="cgmeter", id="/a", name="a", event="cycles"}', values: 0+1200x10}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", id="/a", name="a", event="cycles"}', values: 0+60x10}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", id="/a", name="a", event="cycles"}', values: 0+30x10}
      - {series: 'container_perf_events_total{job="cgmeter", id="/a", name="a", event="branches"}', values: 0+0x10}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", id="/a", name="a", event="branches"}', values: 0+60x10}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", id="/a", name="a", event="branches"}', values: 0+0x10}
      - {series: 'container_perf_events_enabled_seconds_total{job="cgmeter", id="/idle", name="idle", event="cycles"}', values: 5+0x10}
      - {series: 'container_perf_events_running_seconds_total{job="cgmeter", id="/idle", name="idle", event="cycles"}', values: 5+0x10}
    promql_expr_test:
      - expr: sum by (event) (container_event:perf_events:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{event="cpu-clock"}', value: 10}, {labels: '{event="cycles"}', value: 20}]
      - expr: sum by (name, event) (container_event:perf_events_running_per_enabled:ratio_rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{name="a", event="cycles"}', value: 0.5}
          - {labels: '{name="a", event="branches"}', value: 0}

  - name: a pod's traffic counts once, with or without a pause container
    interval: 1m
    input_series:
      # The two jobs have it on different cgroups.
      - {series: 'container_network_receive_bytes_total{job="cgmeter", instance="h", id="/p", namespace="shop", pod="p", interface="eth0"}', values: 0+30x10}
      - {series: 'container_network_transmit_bytes_total{job="cgmeter", instance="h", id="/p", namespace="shop", pod="p", interface="eth0"}', values: 0+30x10}
      - {series: 'container_network_receive_bytes_total{job="cgmeter", instance="h", id="/p", namespace="shop", pod="p", interface="eth1"}', values: 0+30x10}
      - {series: 'container_network_transmit_bytes_total{job="cgmeter", instance="h", id="/p", namespace="shop", pod="p", interface="eth1"}', values: 0+30x10}
      - {series: 'container_network_receive_bytes_total{job="kubelet", instance="k", id="/p/s", name="k8s_POD_p", namespace="shop", pod="p"}', values: 0+60x10}
      - {series: 'container_network_transmit_bytes_total{job="kubelet", instance="k", id="/p/s", name="k8s_POD_p", namespace="shop", pod="p"}', values: 0+60x10}
      # One job has it on both.
      - {series: 'container_network_receive_bytes_total{job="cgmeter", instance="h", id="/q/s", name="s", namespace="shop", pod="q"}', values: 0+120x10}
      - {series: 'container_network_transmit_bytes_total{job="cgmeter", instance="h", id="/q/s", name="s", namespace="shop", pod="q"}', values: 0+120x10}
      - {series: 'container_network_receive_bytes_total{job="cgmeter", instance="h", id="/q", namespace="shop", pod="q"}', values: 0+120x10}
      - {series: 'container_network_transmit_bytes_total{job="cgmeter", instance="h", id="/q", namespace="shop", pod="q"}', values: 0+120x10}
      - {series: 'container_network_receive_bytes_total{job="kubelet", instance="k", id="/r", namespace="shop", pod="r"}', values: 0+180x10}
      - {series: 'container_network_transmit_bytes_total{job="kubelet", instance="k", id="/r", namespace="shop", pod="r"}', values: 0+180x10}
      - {series: 'container_network_receive_bytes_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+240x10}
      - {series: 'container_network_transmit_bytes_total{job="cgmeter", instance="h", id="/docker/w", name="web"}', values: 0+240x10}
      - {series: 'container_network_receive_bytes_total{job="cgmeter", instance="h", id="/"}', values: 0+900x10}
      - {series: 'container_network_transmit_bytes_total{job="cgmeter", instance="h", id="/"}', values: 0+900x10}
    promql_expr_test:
      - expr: sum by (id) (container:network_receive_bytes:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{id="/p"}', value: 1}
          - {labels: '{id="/q/s"}', value: 2}
          - {labels: '{id="/r"}', value: 3}
          - {labels: '{id="/docker/w"}', value: 4}
      - expr: sum by (id) (container:network_transmit_bytes:rate5m)
        eval_time: 10m
        exp_samples:
          - {labels: '{id="/p"}', value: 1}
          - {labels: '{id="/q/s"}', value: 2}
          - {labels: '{id="/r"}', value: 3}
          - {labels: '{id="/docker/w"}', value: 4}
