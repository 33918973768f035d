# For a Prometheus in the cluster, whose service account may list and watch pods in the namespace.
# cgmeter's NetworkPolicy must admit Prometheus's namespace: see docs/kubernetes.md.
scrape_configs:
  - job_name: cgmeter
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [cgmeter]
    # Don't add `namespace`, `pod` or `container` here: those labels identify the measured workload.
    relabel_configs:
      - source_labels:
          - __meta_kubernetes_pod_label_app_kubernetes_io_name
          - __meta_kubernetes_pod_container_port_name
          - __meta_kubernetes_pod_phase
        regex: cgmeter;metrics;Running
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: node
      # With the pod's address as `instance`, there would be new series at each rollout.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance

# With replaceCadvisor, remove the job that scrapes the kubelets' /metrics/cadvisor. If that job
# scrapes other paths too, end its relabel_configs with:
#
#     - source_labels: [__metrics_path__]
#       regex: .*/metrics/cadvisor
#       action: drop
