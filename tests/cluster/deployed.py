"""What the tests of a deployment share: a busy pod, the rollout, and Prometheus's view."""

import os
import re
import time
from pathlib import Path

import pytest
import yaml

from deployments import NAMESPACE, TOP
from harness import Cgroup, Prometheus, Scrape, fetch, relabel_configs, wait_until
from kubernetes_node import BUSYBOX_IMAGE, KUBELET

SCRAPE_CONFIG = TOP / "deploy/prometheus/kubernetes-scrape.yml"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
PERF = "container_perf_events_total"


class BusyPod:
    """Spins within a quota, as a user other than root. `names` and `selector` find its series."""

    def __init__(self, cluster, namespace):
        cluster.create_namespace(namespace)
        cluster.apply({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "busy", "namespace": namespace},
            "spec": {"terminationGracePeriodSeconds": 0, "containers": [{
                "name": "spinner", "image": BUSYBOX_IMAGE,
                "command": ["sh", "-c", "while :; do :; done"],
                "securityContext": {"runAsUser": 1000},
                "resources": {"limits": {"cpu": "100m", "memory": "32Mi"}}}]}})
        pod = cluster.wait_for_pods(namespace, 1)[0]
        runtime_id = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
        self.cgroup = Cgroup(f"{cluster.cgroups.id}/kubepods/pod{pod['metadata']['uid']}/"
                             f"{runtime_id}")
        self.names = {"namespace": namespace, "pod": "busy", "container": "spinner"}
        self.selector = ",".join(f'{key}="{value}"' for key, value in self.names.items())
        self.labels = {**self.names, "id": self.cgroup.id, "name": runtime_id,
                       "image": BUSYBOX_IMAGE}

    def cpu_seconds(self):
        if usage := self.cgroup.file("cpuacct.usage"):
            return int(usage.read_text()) / 1e9
        statistics = self.cgroup.file("cpu.stat").read_text()
        return int(re.search(r"usage_usec (\d+)", statistics)[1]) / 1e6

    def assert_rate_is_right(self, prometheus, expression):
        """`expression` gives CPUs in use over WINDOW, which grows until the scrapes' jitter is
        small in it. The reference is the kernel's account of the same time."""
        prometheus.query_until(expression.replace("WINDOW", "1m"))
        began, used = time.monotonic(), self.cpu_seconds()
        seen = []

        def agrees():
            window = time.monotonic() - began
            if window < 7:
                return False
            truth = (self.cpu_seconds() - used) / window
            rates = prometheus.query(expression.replace("WINDOW", f"{int(window * 1000)}ms"))
            seen.append((truth, [rate.value for rate in rates]))
            return truth > 0 and seen[-1][1] == [pytest.approx(truth, rel=0.1)]

        try:
            wait_until(agrees, "the kernel's rate", timeout=90, interval=1)
        except TimeoutError:
            errors = [target["lastError"] for target in prometheus.api("targets")["activeTargets"]]
            pytest.fail(f"the kernel's rate and Prometheus's ended as {seen[-3:]}; {errors}")


def rolled_out(cluster):
    """Waits for the DaemonSet's latest pod to be the only one and ready, and returns it."""
    def latest_pod():
        objects = cluster.get("daemonsets,pods", f"--namespace={NAMESPACE}")["items"]
        daemonset, *pods = objects
        status = daemonset["status"]
        done = (status.get("observedGeneration") == daemonset["metadata"]["generation"]
                and status.get("updatedNumberScheduled") == status["numberReady"] == len(pods) == 1
                and "deletionTimestamp" not in pods[0]["metadata"]
                and all(state["ready"] for state in pods[0]["status"].get("containerStatuses", [
                    {"ready": False}])))
        return pods[0] if done else None

    try:
        return wait_until(latest_pod, "the rollout", timeout=120, interval=0.5)
    except TimeoutError as error:
        pods = cluster.kubectl("describe", "pods", f"--namespace={NAMESPACE}")
        raise TimeoutError(f"{error}\n{pods}") from None


def scrape_until(pod, condition, what):
    def probe():
        scrape = Scrape(fetch(f"http://{pod['status']['podIP']}:8080/metrics").body)
        return scrape if condition(scrape) else None

    return wait_until(probe, what, interval=0.5, retry_on=OSError)


def shipped_job():
    (job,) = yaml.safe_load(SCRAPE_CONFIG.read_text())["scrape_configs"]
    return job


def kubelet_job(dropped=False):
    """With `dropped`, it has the rule that the shipped file offers in its closing comment."""
    advice = re.findall(r"^#( {4}.*)", SCRAPE_CONFIG.read_text(), re.MULTILINE)
    return {"job_name": "kubelet", "metrics_path": "/metrics/cadvisor",
            "static_configs": [{"targets": [KUBELET.removeprefix("http://")]}],
            "relabel_configs": yaml.safe_load("\n".join(advice)) if dropped else []}


def job_of_pod_monitor(monitor):
    """The part of the Prometheus Operator's translation that decides targets and their labels."""
    def meta(name):
        return [f"__meta_kubernetes_{re.sub(r'[./]', '_', name)}"]

    (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
    wanted = {f"pod_label_{key}": value
              for key, value in monitor["spec"]["selector"]["matchLabels"].items()}
    wanted["pod_container_port_name"] = endpoint["port"]
    copied = {"namespace": "namespace", "pod": "pod_name", "container": "pod_container_name"}
    return {
        "job_name": "podMonitor", "honor_labels": endpoint["honorLabels"],
        "kubernetes_sd_configs": [
            {"role": "pod", "namespaces": {"names": [monitor["metadata"]["namespace"]]}}],
        "relabel_configs": [
            *({"action": "keep", "source_labels": meta(name), "regex": value}
              for name, value in wanted.items()),
            *({"source_labels": meta(name), "target_label": label}
              for label, name in copied.items()),
            *relabel_configs(endpoint["relabelings"])],
        "metric_relabel_configs": relabel_configs(endpoint.get("metricRelabelings", []))}


def prometheus_for(cluster, *jobs):
    """It runs outside the cluster, so it has to be told where the API server is."""
    for job in jobs:
        for discovery in job.get("kubernetes_sd_configs", []):
            discovery["kubeconfig_file"] = str(cluster.kubeconfig)
    # The interval is also the timeout, which a loaded machine has to meet.
    return Prometheus(config={"global": {"scrape_interval": "3s"}, "scrape_configs": jobs},
                      program=os.environ["FULL_PROMETHEUS"])
