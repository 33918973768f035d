"""How kube-prometheus-stack 88 scrapes the kubelet's cAdvisor, and the shapes of its queries."""

from deployed import kubelet_job
from kubernetes_node import NODE_NAME

_DROPPED = {("__name__", "interface"): "container_network_.*;(cali|cilium|cni|lxc|tunl).*",
            ("__name__", "scope"): "container_memory_failures_total;hierarchy",
            ("id", "pod"): ".+;"}
CADVISOR = 'job="kubelet", metrics_path="/metrics/cadvisor"'


def cadvisor_job():
    return {**kubelet_job(), "honor_labels": True,
            "relabel_configs": [
                {"source_labels": ["__metrics_path__"], "target_label": "metrics_path"},
                {"target_label": "node", "replacement": NODE_NAME},
                {"target_label": "namespace", "replacement": "kube-system"}],
            "metric_relabel_configs": [{"source_labels": labels, "regex": regex, "action": "drop"}
                                       for labels, regex in _DROPPED.items()]}


def queries_at_rest(namespace):
    """At rest every rate is 0, so these take the counters themselves."""
    chosen = f'{CADVISOR}, namespace="{namespace}"'
    return [
        *(f'sum by (namespace, pod, container) (container_{family}{{{chosen}, image!=""}})'
          for family in ("cpu_usage_seconds_total", "memory_working_set_bytes", "memory_rss",
                         "memory_cache")),
        f'sum by (namespace) (container_memory_rss{{{chosen}, container!=""}})',
        f'sum by (pod) (container_memory_working_set_bytes{{node="{NODE_NAME}", container!="", '
        f'namespace="{namespace}"}})',
        f"sum by (pod) (container_memory_failures_total{{{chosen}}})",
        *(f"sum by (pod) (container_network_{way}_{what}_total{{{chosen}}})"
          for way in ("receive", "transmit") for what in ("bytes", "packets", "packets_dropped"))]


def disk_queries(namespace):
    chosen = f'{CADVISOR}, namespace="{namespace}", container!=""'
    return [f"sum by (pod) (container_fs_reads{unit}_total{{{chosen}}} "
            f"+ container_fs_writes{unit}_total{{{chosen}}})" for unit in ("", "_bytes")]


def queries_under_load(namespace):
    """The recorded CPU usage, and the ratio of CPUThrottlingHigh."""
    chosen = f'{CADVISOR}, namespace="{namespace}"'

    def periods(family):
        return ("sum without (id, metrics_path, name, image, endpoint, job, node) ("
                "topk by (namespace, pod, container, instance) (1, "
                f'increase(container_cpu_cfs_{family}_total{{{chosen}, container!=""}}[5m])))')

    return ["sum by (namespace, pod, container) ("
            f'irate(container_cpu_usage_seconds_total{{{chosen}, image!=""}}[5m]))',
            f"max without (instance) ({periods('throttled_periods')} "
            f"/ on (namespace, pod, container, instance) group_left {periods('periods')})"]
