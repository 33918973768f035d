# The metric relabelings of podMonitor.asKubelet. The families of the kubelet's cAdvisor get its
# labels. cgmeter's own families keep theirs, as does `up`, which relabelings never see.
- sourceLabels: [__name__]
  regex: "cadvisor_version_info|machine_.+\
    |container_(blkio|hugetlb|network|pressure|spec|fs|ulimits)_.+\
    |container_cpu_((cfs|load|schedstat)_.+|(system|usage|user)_seconds_total)\
    |container_memory_(cache|failcnt|failures_total|kernel_usage|mapped_file|migrate|numa_pages|rss\
    |swap|(max_usage|usage|working_set)_bytes|(events|file|total|workingset)_.+|pg(scan|steal)_total)\
    |container_((creation|start)_time_seconds|file_descriptors|health_state|last_seen\
    |oom_events_total|processes|scrape_error|sockets|tasks_state|threads|threads_max)"
  targetLabel: metrics_path
  replacement: /metrics/cadvisor
- sourceLabels: [metrics_path]
  regex: /metrics/cadvisor
  targetLabel: job
  replacement: kubelet
# kube-prometheus-stack drops these, and its sums rely on that: cgroups outside pods, the CNI's
# interfaces in pods on the host's network, and the second copy of the page faults.
- sourceLabels: [metrics_path, id, pod]
  regex: /metrics/cadvisor;.+;
  action: drop
- sourceLabels: [metrics_path, interface]
  regex: /metrics/cadvisor;(cali|cilium|cni|lxc|nodelocaldns|tunl).*
  action: drop
- sourceLabels: [__name__, scope]
  regex: container_memory_failures_total;hierarchy
  action: drop
