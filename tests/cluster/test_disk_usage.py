"""Writable layers and ephemeral storage, from the chart's opt-in, against the kubelet's summary."""

import json

import pytest

from deployed import PARANOID, rolled_out, scrape_until
from harness import fetch, wait_until
from kubernetes_node import BUSYBOX_IMAGE, KUBELET

MIB = 2**20
LAYER = "container_fs_usage_bytes"
EPHEMERAL = "container_ephemeral_storage_usage_bytes"
WRITE = """
umask 077
mkdir /tmp/own /scratch/$0
dd if=/dev/urandom of=/tmp/own/layer bs=1M count=$1
ln /tmp/own/layer /tmp/own/link
dd if=/dev/urandom of=/scratch/$0/file bs=1M count=4
dd if=/dev/urandom of=/memory/$0 bs=1M count=8
seq 2000
touch /tmp/done
exec sleep 86400
"""


def writer(name, mebibytes):
    return {"name": name, "image": BUSYBOX_IMAGE, "securityContext": {"runAsUser": 1000},
            "command": ["sh", "-ec", WRITE, name, str(mebibytes)],
            "readinessProbe": {"exec": {"command": ["test", "-e", "/tmp/done"]},
                               "periodSeconds": 1},
            "volumeMounts": [{"name": volume, "mountPath": f"/{volume}"}
                             for volume in ("scratch", "memory", "settings")]}


@pytest.fixture
def writing_pod(cluster):
    cluster.create_namespace("disk")
    metadata = {"name": "writer", "namespace": "disk"}
    cluster.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b" * 9000}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {
            "terminationGracePeriodSeconds": 0,
            "initContainers": [{"name": "init", "image": BUSYBOX_IMAGE,
                                "command": ["sh", "-c", "seq 2000 | tee /tmp/left"]}],
            "containers": [writer("app", 1), writer("sidecar", 2)],
            "volumes": [{"name": "scratch", "emptyDir": {}},
                        {"name": "memory", "emptyDir": {"medium": "Memory"}},
                        {"name": "settings", "configMap": {"name": "writer"}}]}})
    cluster.wait_for_pods("disk", 1)
    yield
    cluster.kubectl("delete", "pod/writer", "--namespace=disk", "--wait=false")


def kubelets_figures():
    pods = json.loads(fetch(f"{KUBELET}/stats/summary").body)["pods"]
    [pod] = [each for each in pods if each["podRef"]["name"] == "writer"]
    return {"pod": pod.get("ephemeral-storage", {}).get("usedBytes"),
            **{each["name"]: each["rootfs"].get("usedBytes") for each in pod["containers"]}}


def test_disk_use_equals_the_kubelets(cluster, writing_pod, chart):
    chart.apply(cluster, sysAdmin=PARANOID > 2, diskUsage={"enabled": True},
                extraArgs=[cluster.cgroups.include_flag])
    scrape = scrape_until(rolled_out(cluster), lambda s: s.select(EPHEMERAL, pod="writer"),
                          "the pod's storage")
    ours = {"pod": scrape.value(EPHEMERAL, pod="writer", container=""),
            **{name: scrape.value(LAYER, pod="writer", container=name)
               for name in ("app", "sidecar")}}
    assert (1 + 2 + 4 + 4) * MIB < ours["pod"] < 12 * MIB
    assert scrape.total("cgmeter_errors_total") == 0
    try:
        wait_until(lambda: kubelets_figures() == ours, "its next measurement", 90, interval=2)
    except TimeoutError:
        assert kubelets_figures() == ours
